#pragma once

#include "client/options.h"

/* To add a command, define one of these in a file of its own and list it in main.c. */
typedef struct Command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line, for `pmusys --help` */
    const char *details; /* for its own --help, ending in a newline; may be NULL */
    OptionMask options;  /* --help is implied */
    bool takes_command;
    /* Returns the exit status, or a negative errno with `error` filled in. The caller prints that, and
     * picks the status with exit_status_for_code(). */
    int (*run)(const Options *options, Error *error);
} Command;

extern const Command command_compare;
extern const Command command_diff;
extern const Command command_doctor;
extern const Command command_list;
extern const Command command_mark;
extern const Command command_query;
extern const Command command_stat;
extern const Command command_status;
extern const Command command_top;
extern const Command command_trace;
extern const Command command_watch;
