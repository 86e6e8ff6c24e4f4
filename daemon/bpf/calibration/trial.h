#pragma once

/* Calls that the daemon makes through its own probe, to see what the probe adds to them. */

#include "daemon/bpf/probe.h"

typedef enum TrialKind {
    TRIAL_WARM,     /* a call that does nothing, in a tight loop */
    TRIAL_COLD,     /* the same, with the caches emptied before each */
    TRIAL_SIGNAL,   /* a signal to itself, which it ignores */
    TRIAL_SWITCHED, /* the same, with a trip through the switch program inside */
} TrialKind;

/* The windows of many such calls. */
typedef struct Trial {
    double means[SOURCES_MAX];   /* the median of the means of batches */
    double typical[SOURCES_MAX]; /* a trimmed mean of single calls */
    uint32_t valid;              /* sources */
    double call_ns;              /* of a whole call, the probe included */
} Trial;

/* While the period is not 0, the hidden profile has the daemon's own calls of that number to itself. */
void trial_watch_call(Probe *probe, long number, uint16_t period);
/* What it takes to empty the caches of the present CPU. */
size_t trial_eviction_bytes(void);
/* Runs on the present CPU, with the counters of the calibration epoch. */
int trial_run(Probe *probe, TrialKind kind, Trial *ret, Error *error);

/* What the whole of a call that does nothing adds to a source, in and out of its window. */
typedef struct WholeCost {
    double counted; /* when it is only counted */
    double reading; /* more, when it is measured: all but the recording */
} WholeCost;

/* Runs like trial_run(). A source that cannot be read on the present CPU gets NAN. */
void trial_whole_call(Probe *probe, const CounterPool *pool, WholeCost ret[static SOURCES_MAX]);

/* What the probe adds to every call, in ns. */
typedef struct BaseCost {
    double floor;    /* out of scope */
    double counting; /* more, for a call that is counted and not measured */
    double empty;    /* the whole of a call that does nothing, out of scope */
} BaseCost;

/* Before any program is attached. */
int trial_init(Probe *probe, Error *error);
/* Attaches the hot tracepoints, timing calls before and after, and makes this thread the one that runs
 * trials. */
int trial_attach(Probe *probe, BaseCost *ret, Error *error);

/* It sorts the values. */
double median(double *values, size_t count);
