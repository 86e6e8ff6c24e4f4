#pragma once

/* The running profiles, and what they need done on timers and when the probe sends a notification. */

#include <systemd/sd-event.h>

#include "daemon/profile/policy.h"

typedef struct ProfileSet {
    Engine engine;
    Policy policy;
    Profile *profiles[PROFILE_BITS];
    size_t count;

    sd_event_source *notifications;
    sd_event_source *cgroup_events;
    sd_event_source *stacks;
    sd_event_source *tick;
    sd_event_source *control;
    uint64_t ticks;
    bool has_burst;
    bool calibration_failed;
} ProfileSet;

int upkeep_start(ProfileSet *set, sd_event *loop, Error *error);
void upkeep_stop(ProfileSet *set);
/* Starts an epoch if the counters or the other tracers have changed since the last, or with `always`. */
int upkeep_calibrate(ProfileSet *set, bool always, Error *error);
/* After profiles have come or gone. */
void upkeep_restart(ProfileSet *set);
