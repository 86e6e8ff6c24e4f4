#pragma once

#include "client/output/output.h"
#include "lib/report/report.h"

typedef enum RowsKind {
    ROWS_SYSCALLS,
    ROWS_REGIONS,
    ROWS_BREAKDOWN, /* of one syscall, on its page: only what fits one table */
} RowsKind;

/* The table of a report's rows, for people. The events of -e that find no room follow in another. */
int rows_print(const Report *report, RowsKind kind, const Options *options, Output *output, Error *error);
/* The first `count` of the threads' totals. */
int thread_totals_print(const Report *report, size_t count, const Options *options, Output *output,
                        Error *error);
