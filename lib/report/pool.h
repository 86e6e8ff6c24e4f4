#pragma once

#include "lib/report/report.h"

/* Reports that are to be merged. Zero is none. */
typedef struct Pool {
    Report **reports;
    size_t count;
    Report *merged; /* each of the reports is one of its runs */
} Pool;

void pool_done(Pool *pool);
/* Takes the report over, unless it fails. */
int pool_add(Pool *pool, Report **report, Error *error);
/* Makes `merged` anew. There must be a report. */
int pool_merge(Pool *pool, Error *error);
