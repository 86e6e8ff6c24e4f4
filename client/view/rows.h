#pragma once

#include "client/output.h"
#include "client/report.h"

typedef enum RowsKind {
    ROWS_SYSCALLS,
    ROWS_REGIONS,
    ROWS_BREAKDOWN, /* of one syscall, on its page: only the main columns */
} RowsKind;

/* The table of a report's rows, for people. Of the options it heeds -e and --sort, whose columns stay. */
int rows_print(const Report *report, RowsKind kind, const Options *options, Output *output, Error *error);
/* The first `count` of the threads' totals. */
int thread_totals_print(const Report *report, size_t count, Output *output, Error *error);
/* The event that SHARE is of, or -1 when none is counted. */
int rows_cost_event(const Report *report);
