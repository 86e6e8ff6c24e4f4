#pragma once

#include <linux/perf_event.h>

#include "lib/events/generic.h"
#include "lib/util/error.h"
#include "lib/util/list.h"

#define EVENT_TEXT_MAX 255   /* characters of one event */
#define EVENT_PMU_MAX 63     /* characters of a PMU's name */
#define EVENT_LIST_MAX 64    /* events in one list */
#define EVENT_VARIANTS_MAX 7 /* kinds of core in one machine, less one */

/* What is counted: a name and its encoding for perf_event_open(2). */
typedef struct Event {
    char *name; /* as it was typed, or its name= */
    struct perf_event_attr attr;
    char pmu[EVENT_PMU_MAX + 1]; /* the PMU whose number, given out at boot, is in `attr`; else empty */
    bool on_core_pmu;            /* it takes one of a CPU's hardware counters */
    /* Where CPUs differ (hybrid, big.LITTLE), its codes on PMUs other than that of `attr`. */
    size_t n_variants;
    EventCode variants[EVENT_VARIANTS_MAX];
    /* A bit for each code of event_attr() that its PMU would take, but does not implement. */
    unsigned dead_codes;
    const char *lack; /* or NULL; why this machine would open it, and count nothing */
    /* From 1, its place in the order in which `auto` takes counters; 0 if it was named. */
    unsigned auto_place;
} Event;

typedef struct EventList {
    Event *items;
    size_t count;
} EventList;

/* Parses a list as perf writes it, and expands "auto". The times of times.h are accepted and left
 * out: they are not counters, and every profile has them. An event that is given twice is kept once.
 * Needs no privilege. Fails with "unknown-event" and the nearest match, or "bad-event" and the position. */
int event_list_parse(const char *text, EventList *ret, Error *error);
void event_list_done(EventList *list);

/* The encoding with the given code: 0 is `attr` itself, and 1 to `n_variants` are the variants. */
struct perf_event_attr event_attr(const Event *event, size_t code);
/* Whether the two count the same thing, whatever their names. */
bool event_same_encoding(const Event *a, const Event *b);
/* Whether it is certain to advance whenever the kernel runs, so that standing still is a fault. */
bool event_always_advances(const Event *event);
/* Whether a user other than root may count it: core-PMU and software events only. */
bool event_is_unprivileged(const Event *event);
/* "count", or "ns" for the software clocks. */
const char *event_unit(const Event *event);
/* The name of the ratio that the two make ("ipc", "cache-miss-rate", "LLC-load-miss-rate",
 * "branch-miss-rate"), or NULL. The name is static. */
const char *event_ratio_name(const Event *numerator, const Event *denominator);

/* What a generic cache event counts on this CPU, where its name does not say; or NULL. It is static. */
const char *event_meaning(const Event *event);
/* Whether it counts misses in a cache, a TLB or the branch predictor. */
bool event_is_miss(const Event *event);
/* What a run through more memory than the caches hold must add to it, at least; 0 if nothing is certain. */
uint64_t event_least_under_load(const Event *event);
