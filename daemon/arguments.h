#pragma once

#include "daemon/config/config.h"

typedef enum Action {
    ACTION_SERVE,
    ACTION_CHECK,
    ACTION_PRINT_CONFIG,
    ACTION_RELOAD,
    ACTION_HELP,
    ACTION_VERSION,
} Action;

/* pmusysd's command line. */
typedef struct Arguments {
    Action action;
    const char *config_path; /* NULL: the default, which need not exist */
    const char *socket_path; /* NULL: systemd's sockets, or else the default */
    StringList overrides;
    int private_fd; /* -1 unless it is a private daemon */
    pid_t reloaded;
} Arguments;

extern const char arguments_help[];

/* It must be released after a failure too. */
int arguments_parse(int argc, char **argv, Arguments *arguments, Error *error);
void arguments_done(Arguments *arguments);
