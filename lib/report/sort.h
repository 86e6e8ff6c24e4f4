#pragma once

#include "lib/report/report.h"

/* Sorts the rows and the regions by `text`, as in --sort (NULL: on-CPU cost), and the threads' totals by
 * on-CPU cost. Fails with "bad-parameter". */
int report_sort(Report *report, const char *text, Error *error);
/* Keeps the first `limit` rows; 0 is all. */
void report_limit(Report *report, size_t limit);

/* 0 just when the rows have the same region and keys. */
int row_compare_keys(const ReportRow *a, const ReportRow *b);
void row_sort_errnos(ReportRow *row);
