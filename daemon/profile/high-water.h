#pragma once

/* A total is a mean times a count, and a mean can fall. Readers are promised totals that never do, so each
 * waits at the highest value that any reader was given. */

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "daemon/profile/row.h"

typedef struct Level {
    UT_hash_handle hh;
    RowKey key;
    uint64_t used_ns;
    double calls;
    double errors;
    double totals[SOURCES_MAX];
    double raw_totals[SOURCES_MAX];
} Level;

/* Zero is an empty one. */
typedef struct HighWater {
    Level *first;
} HighWater;

/* A new one stands at 0. NULL when out of memory. */
Level *high_water_at(HighWater *water, const RowKey *key, uint64_t now_ns);
/* Forgets the cgroups' levels that were last used before a time. */
void high_water_prune(HighWater *water, uint64_t before_ns);
void high_water_done(HighWater *water);

/* Raises the level to the figure, and returns the level. NAN stays NAN. */
static inline double level_raise(double *level, double figure) {
    if (figure > *level)
        *level = figure;
    return figure <= *level ? *level : figure;
}
