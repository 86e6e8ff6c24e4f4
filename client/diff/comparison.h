#pragma once

#include "client/diff/change.h"
#include "lib/util/list.h"

typedef struct EventChange {
    Change mean;
    Change total;
} EventChange;

/* The rows of both reports that have the same keys. */
typedef struct Pair {
    ReportRow keys; /* only the keys that are compared; its strings belong to a report */
    char *label;
    Change calls;
    Change errors;
    EventChange *events; /* one for each of the comparison's */
    bool changed;        /* in any figure */
    double weight;       /* how far its cost moved, for sorting */
} Pair;

/* The files behind one side. `compare` has none. */
typedef struct Source {
    size_t n_reports;
    size_t n_boots; /* 0 if that is not known */
} Source;

typedef struct Comparison {
    const char *names[SIDE_COUNT];
    const Report *reports[SIDE_COUNT];
    Source sources[SIDE_COUNT];
    Design design;
    KeyMask keys;
    const ReportEvent *events[REPORT_EVENTS_MAX]; /* counted on both sides; on-CPU cost comes first */
    size_t n_events;
    bool events_were_named;
    Pair *pairs; /* those that changed come first */
    size_t n_pairs;
    size_t n_changed;
    Pair all;   /* the sum of the syscalls */
    Pair scope; /* the whole workload, which has only totals */
    StringList warnings;
} Comparison;

/* The caller sets `names` and `reports`, which must outlive the comparison, `sources` and `design`.
 * `events` are those to compare, as typed; with none, all that both reports counted. */
int comparison_build(Comparison *comparison, const StringList *events, Error *error);
void comparison_done(Comparison *comparison);

/* Whether both reports have runs to judge the noise by. */
bool comparison_knows_noise(const Comparison *comparison);
/* Whether both reports hold the whole workload's total of such an event. Wall time has none. */
bool comparison_has_scope(const Comparison *comparison, const char *event);
/* Fails unless both reports counted the event. */
int comparison_check_event(const Comparison *comparison, const char *event, Error *error);
/* Like change_measure(), over all syscalls. */
int comparison_measure_all(const Comparison *comparison, const char *event, Quantity quantity, Change *ret);
