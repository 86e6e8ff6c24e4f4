#pragma once

/* The totals of named regions as a report. */

#include "lib/pmusys/totals.h"
#include "lib/report/report.h"

/* When the first pass began. */
typedef struct Period {
    uint64_t realtime_ns;
    uint64_t monotonic_ns;
} Period;

/* It borrows the names in `choice` and `totals`. NULL when out of memory. */
Report *summary_make(const Choice *choice, const Totals *totals, Period period);
