#pragma once

/* A total is a mean times a count, and a mean can fall. Readers are promised totals that never do, so each
 * waits at the highest value that any reader was given. */

#include "daemon/store/row.h"

typedef struct Level {
    UT_hash_handle hh;
    RowKey key;
    uint64_t used_ns;
    double calls;
    double errors;
    double totals[COLUMNS_MAX];
    double raw_totals[COLUMNS_MAX];
} Level;

/* Zero is an empty one. */
typedef struct HighWater {
    Level *first;
} HighWater;

/* A new one stands at 0. NULL when out of memory. */
Level *high_water_at(HighWater *water, const RowKey *key, uint64_t now_ns);
/* Forgets the levels of cgroups that were last used before a time, among those with just these flags. */
void high_water_prune(HighWater *water, unsigned flags, uint64_t before_ns);
void high_water_done(HighWater *water);

/* Raises the level to the figure, and returns the level. NAN stays NAN. */
static inline double level_raise(double *level, double figure) {
    if (figure > *level)
        *level = figure;
    return figure <= *level ? *level : figure;
}
