#pragma once

#include "daemon/bpf/trial.h"

#define CALIBRATION_MEMORY 5

/* What the probe adds to one source. */
typedef struct Bias {
    double warm;        /* to a window; the median of `recent` */
    double rare;        /* the part of that which most calls do not pay */
    double cold_gap;    /* more, when the caches are cold */
    double switch_bias; /* to a window, at each switch */
    WholeCost whole;
    double recent[CALIBRATION_MEMORY];
    size_t n_recent;
    double warm_at_switch; /* `warm` when `switch_bias` and `whole` were measured: they drift together */
} Bias;

/* Keeps the probe's epoch in step with the open counters. */
typedef struct Calibration {
    Probe *probe;
    CounterPool *pool;
    BaseCost cost;
    uint32_t counters;
    uint32_t known; /* sources */
    Bias biases[SOURCES_MAX];
    double reading_ns; /* what reading the sources twice adds to a call */
} Calibration;

/* Starts an epoch for the counters that are open now. A counter that counts on no CPU that the daemon may
 * run on is read but not `known`, so its values are left out. On failure the old epoch goes on. */
int calibration_start_epoch(Calibration *calibration, Error *error);
/* Whether the epoch reads just the open counters, and knows each that counts. */
bool calibration_is_current(const Calibration *calibration);
/* Measures the bias again within the epoch. */
int calibration_renew(Calibration *calibration, bool cold_too, Error *error);

/* These are NAN for a source that is not known. */
double calibration_bias(const Calibration *calibration, unsigned source);
double calibration_bias_cold(const Calibration *calibration, unsigned source);
double calibration_bias_switch(const Calibration *calibration, unsigned source);
WholeCost calibration_whole(const Calibration *calibration, unsigned source);
