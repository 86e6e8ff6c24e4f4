#pragma once

/* The sampler's timers: a cpu-clock event on each CPU, which all profiles share. */

#include "daemon/bpf/probe.h"

/* A prime, so that it keeps in step with no periodic work. */
#define TIMER_HZ_BUSY 97U
/* The health check of the counters wakes a CPU too. */
#define TIMER_HZ_IDLE 7U

/* What the profiles want of one CPU. */
typedef struct TimerDemand {
    uint32_t hz;       /* whether it is busy or not */
    bool paced;        /* a rate that follows its load; see timer_pace() */
    bool on_nohz_full; /* otherwise such a CPU is left alone */
} TimerDemand;

typedef struct Timers Timers;

int timers_new(const Probe *probe, Timers **ret, Error *error);
void timers_free(Timers *timers);

/* Opens, closes or adjusts a CPU's timer. Returns 0, or a negative errno if it should run and cannot. */
int timers_set(Timers *timers, unsigned cpu, TimerDemand demand);
/* Once a second, before timers_set() for each CPU: looks at the load, and closes the timers that a CPU has
 * dropped by going offline. */
void timers_check(Timers *timers);
/* Speeds up the timer of a CPU that has made calls and never gone idle since the last look, and slows it
 * again as soon as it finds the CPU idle. Returns whether timers_set() is due. */
bool timers_follow_calls(Timers *timers);
bool timers_run_on(const Timers *timers, unsigned cpu);
bool timers_is_nohz_full(const Timers *timers, unsigned cpu);

/* The highest rate at which a CPU is woken from idle under 10 times a second, given its last ticks. */
uint32_t timer_pace(uint32_t hz, TimerTicks ticks);
