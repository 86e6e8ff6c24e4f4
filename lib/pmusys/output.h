#pragma once

/* All that the library writes: a report to a file or as a table, and its complaints. */

#include "lib/report/report.h"

typedef struct Destination {
    char *folder; /* the current one at the start, if the path is relative */
    char *path;   /* NULL for a table on standard error */
    pid_t pid;    /* of the process that the path is meant for */
} Destination;

/* `path` may be NULL or empty. */
int destination_init(Destination *destination, const char *path);

void output_report(const Report *report, const Destination *destination);
PRINTF_LIKE(1, 2) void output_complain(const char *format, ...);
