#pragma once

/* The sums of named regions, for one thread or for the process. */

#include "lib/pmusys/group.h"

#define TOTALS_BUCKETS 256

/* Of the passes throughout which the column was counted. */
typedef struct ColumnSums {
    uint64_t passes;
    int64_t net;
    int64_t bias;
    int64_t max;
} ColumnSums;

typedef struct Region {
    struct Region *next;
    struct Region *next_in_bucket;
    const char *name;
    _Atomic uint64_t begun; /* its thread adds to it with no lock */
    uint64_t ended;
    uint64_t lost;
    ColumnSums columns[];
} Region;

typedef struct Totals {
    size_t n_columns; /* the events, and then the wall time */
    size_t n_regions;
    Region *regions;
    Region *buckets[TOTALS_BUCKETS];
    Refusal refusals[COLUMNS_MAX]; /* why a column missed passes */
    int64_t bias_error[COLUMNS_MAX];
    uint64_t stray_ends;
    uint64_t without_memory;
    bool lacks_bias;
} Totals;

Region *totals_find(const Totals *totals, const char *name);
/* Makes the region if it is new. NULL when out of memory. */
Region *totals_region(Totals *totals, const char *name);
void totals_add(Totals *totals, const Totals *part);
/* Frees and forgets all but the number of columns. */
void totals_clear(Totals *totals);

static inline void column_add(ColumnSums *sums, ColumnSums part) {
    if (part.passes > 0 && (sums->passes == 0 || part.max > sums->max))
        sums->max = part.max;
    sums->passes += part.passes;
    sums->net += part.net;
    sums->bias += part.bias;
}
