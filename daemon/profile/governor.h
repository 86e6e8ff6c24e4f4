#pragma once

/* Holds what measuring costs within the budget, and knows what the probe is costing now. */

#include "daemon/profile/profile.h"

/* Counts since the profiles started, or their rates. */
typedef struct Activity {
    double calls;    /* of all processes */
    double switches; /* likewise */
    double counted;
    double measured;
    double windows;
} Activity;

/* What something takes lately, from the probe's sums over a sample of it. */
typedef struct Timing {
    double ns;
    uint64_t sum_ns;
    uint64_t count;
} Timing;

typedef struct Governor {
    Engine *engine;
    double budget;        /* a share of all CPU time */
    uint64_t interval_ns; /* when the demands' present interval began */

    Timing bookkeeping; /* of a measured call */
    Timing switching;

    uint64_t sampled_ns;
    Activity sums;
    Activity rates;
    bool has_rates;
} Governor;

/* Sets the periods of the profiles with Measure=auto. Returns whether anything is being thinned. */
bool governor_control(Governor *governor, Profile *const *profiles, size_t count, bool burst);
/* Takes the rates since the last call. `restart` only begins anew, for when the profiles have changed. */
void governor_sample(Governor *governor, Profile *const *profiles, size_t count, bool restart);
void governor_write(const Governor *governor, JsonWriter *writer);
