#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/report/report.h"
#include "lib/util/list.h"

#define RECORD_ARGUMENTS 6

/* A line of the daemon's trace. Every member is text, numbers too, and NULL when it is missing or null. */
typedef struct Record {
    const char *type;
    const char *time;
    const char *tid;
    const char *pid;
    const char *comm;
    const char *cpu;
    const char *syscall;
    const char *abi;
    const char *path; /* its own bytes, even if they are not UTF-8 */
    const char *file; /* likewise; what the descriptor refers to */
    const char *returned;
    const char *result;
    const char *ended;
    const char *switches;
    const char *weight;
    const char *records;
    const char *lost;
    const char *arguments[RECORD_ARGUMENTS];
    const char *values[REPORT_EVENTS_MAX]; /* in the order of `events` */
} Record;

/* Takes a line apart in place: the record points into it. `events` names the values.
 * Returns false if the line is not a JSON object with a "type". */
bool record_parse(char *line, const StringList *events, Record *ret);
