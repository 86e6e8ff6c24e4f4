#pragma once

#include <linux/perf_event.h>

#include "common/error.h"
#include "common/list.h"

/* What is counted: a name and its encoding for perf_event_open(2). */
typedef struct Event {
    char *name; /* as it was typed, or its name= */
    struct perf_event_attr attr;
} Event;

typedef struct EventList {
    Event *items;
    size_t count;
} EventList;

/* Parses a list as perf writes it, and expands "auto". `cpu-time` and `wall-time` are accepted and left
 * out: they are not counters, and every profile has them. Needs no privilege. Fails with
 * "unknown-event" and the nearest match, or "bad-event" and the position. */
int event_list_parse(const char *text, EventList *ret, Error *error);
void event_list_done(EventList *list);

/* Whether a user other than root may count it: core-PMU and software events only. */
bool event_is_unprivileged(const Event *event);
/* "count", or "ns" for the software clocks. */
const char *event_unit(const Event *event);
/* The name of the ratio that the two make ("ipc", "cache-miss-rate", "LLC-load-miss-rate",
 * "branch-miss-rate"), or NULL. The name is static. */
const char *event_ratio_name(const Event *numerator, const Event *denominator);
