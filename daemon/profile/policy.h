#pragma once

/* The sampling policy: holds what measuring costs within the budget, and knows what the probe is costing now.
 */

#include "daemon/profile/budget.h"
#include "daemon/profile/profile.h"
#include "lib/util/json-writer.h"

/* Counts since the daemon started, or their rates. */
typedef struct Activity {
    double calls;    /* of all processes */
    double switches; /* likewise */
    double counted;
    double measured;
    double windows;
} Activity;

/* The last second's activity, with what each thing cost during that second. */
typedef struct Overhead {
    Activity rates;
    double measuring_ns;
    double switch_ns;
} Overhead;

/* What something takes lately, from the probe's sums over a sample of it. */
typedef struct Timing {
    double ns;
    uint64_t sum_ns;
    uint64_t count;
} Timing;

typedef struct Policy {
    Engine *engine;
    double share; /* of all CPU time */
    Budget budget;
    uint64_t charged_ns; /* when it was last charged, and for how many windows so far */
    uint64_t charged_windows;
    uint64_t rested_ns;   /* it does not run again before this */
    uint64_t interval_ns; /* when the demands' present interval began */

    Timing recording; /* of a measured call */
    Timing switching;

    uint64_t sampled_ns;
    Activity sums;    /* then */
    Activity retired; /* the part of profiles that are gone */
    ProbeWork sampled_work;
    Overhead overhead;
    bool has_overhead;
} Policy;

/* Sets the periods of the profiles with Measure=auto. Returns whether anything is being sampled. */
bool policy_control(Policy *policy, Profile *const *profiles, size_t count, bool burst);
/* Takes the rates since the last sample, from totals that are up to date. With `only_first` it does nothing
 * once there is a sample: a part of a second is too short for a rate. */
void policy_sample(Policy *policy, Profile *const *profiles, size_t count, bool only_first);
/* Keeps what a profile that is about to go has cost. */
void policy_retire(Policy *policy, Profile *profile);
void policy_write(const Policy *policy, JsonWriter *writer);
