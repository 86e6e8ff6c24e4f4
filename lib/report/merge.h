#pragma once

#include "lib/report/report.h"

/* One report of the means of one or more runs that have the same events. Its rows are in no order, and its
 * texts are those of the runs, which must outlive it. */
int report_merge(const Report *const *runs, size_t count, Report **ret, Error *error);
