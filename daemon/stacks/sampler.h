#pragma once

/* Stack sampling for all profiles: it keeps their timers and events open, and takes each sample to its
 * profile's table. */

#include "daemon/bpf/stats-map.h"
#include "daemon/stacks/stack-event.h"
#include "daemon/store/cgroups.h"
#include "daemon/store/timer-rows.h"

/* As a frequency: one that follows each CPU's load. */
#define FREQUENCY_PACED UINT32_MAX

typedef struct Sampler Sampler;

/* One profile's part. The members up to `table` are the owner's to set. */
typedef struct Sampling {
    unsigned profile;
    const StatsMap *stats;
    const IdList *cpus; /* empty is all */
    uint32_t frequency; /* 0 is off */
    bool is_restricted;
    TimerRows rows;
    StackEvent event;
    StackTable table;

    Sampler *sampler;
    SampledEvent **events; /* by CPU */
    StacksLost lost[STACK_SOURCES];
} Sampling;

int sampler_new(Probe *probe, Cgroups *cgroups, Sampler **ret, Error *error);
void sampler_free(Sampler *sampler);
/* Readable when sampler_read() is due. */
int sampler_fd(const Sampler *sampler);
/* Brings every profile's table up to date. */
void sampler_read(Sampler *sampler);
/* Once a second: follows the load and the CPUs that come and go. */
void sampler_tick(Sampler *sampler);
/* Between those, while calls are being sampled: their estimates need the timer's full rate at once. */
void sampler_follow_calls(Sampler *sampler);

/* After a failure it still needs sampling_done(). */
int sampling_start(Sampling *sampling, Sampler *sampler, Error *error);
void sampling_done(Sampling *sampling);
/* The timer's longest. */
double sampling_period_ns(const Sampling *sampling);
/* Whether it leaves out a CPU of its profile for being nohz_full. */
bool sampling_skips_cpus(const Sampling *sampling);
