#pragma once

/* What the files that make up a ProfileSet share. */

#include "daemon/profile/governor.h"

struct ProfileSet {
    Engine engine;
    Governor governor;
    Profile *profiles[PROFILE_SLOTS];
    size_t count;
    unsigned last_bit;

    sd_event_source *bell;
    sd_event_source *tick;
    sd_event_source *control;
    uint64_t ticks;
    uint64_t rested_ns; /* the controller does not run again before this */
    bool has_rung;
    bool calibration_failed;
};

/* upkeep.c: what the set does by itself, on timers and when the probe rings. */
int upkeep_start(ProfileSet *set, sd_event *loop, Error *error);
void upkeep_stop(ProfileSet *set);
/* Starts an epoch if the counters or the other tracers have changed since the last, or with `always`. */
int upkeep_calibrate(ProfileSet *set, bool always, Error *error);
/* After profiles have come or gone. */
void upkeep_restart(ProfileSet *set);
