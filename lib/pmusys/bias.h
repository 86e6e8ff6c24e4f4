#pragma once

/* What the library's own code adds to a count. */

#include "lib/pmusys/pmusys.h"

/* Each event is a column, and regions have one more for the wall time. */
#define COLUMNS_MAX (PMUSYS_EVENTS_MAX + 1)

#define REASON_NO_BIAS                                                                                    \
    "the counters were not running when the library measured its own cost, so that cost is still in the " \
    "count"

typedef struct Bias {
    bool known;
    int64_t usual[COLUMNS_MAX];
    int64_t error[COLUMNS_MAX]; /* how much more it is, one time in ten */
} Bias;

/* Measures an empty stretch. Returns false if the counters did not run throughout. */
typedef bool (*BiasTrial)(void *context, int64_t *ret_columns);

Bias bias_measure(BiasTrial trial, void *context, size_t n_columns);
