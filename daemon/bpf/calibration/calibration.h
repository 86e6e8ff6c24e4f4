#pragma once

#include "daemon/bpf/calibration/bias.h"

/* Keeps the probe's epoch in step with the open counters. */
typedef struct Calibration {
    Probe *probe;
    CounterPool *pool;
    BaseCost cost;
    uint32_t counters;
    unsigned traps;                /* a bit for each TrapKind that some region needs */
    CpuClass classes[CPU_CLASSES]; /* one that is no longer used is kept, for when a counter comes back */
    unsigned n_classes;
} Calibration;

/* Starts an epoch for the counters that are open now. A counter that counts on no CPU that the daemon may
 * run on is read but not known, so its values are left out. On failure the old epoch goes on. */
int calibration_start_epoch(Calibration *calibration, Error *error);
/* Does as little as it takes to have each CPU's bias right again, after counters came or went. */
int calibration_follow(Calibration *calibration, Error *error);
/* Measures the bias again within the epoch. */
int calibration_renew(Calibration *calibration, bool cold_too, Error *error);

/* These are for the first class that has the source, and NAN for a source that is not known. */
double calibration_bias(const Calibration *calibration, unsigned source);
double calibration_bias_cold(const Calibration *calibration, unsigned source);
double calibration_bias_switch(const Calibration *calibration, unsigned source);
WholeCost calibration_whole(const Calibration *calibration, unsigned source);
/* These are 0 where they are not known. The second is what reading the sources twice adds to a call. */
double calibration_cold_gap(const Calibration *calibration, unsigned source);
double calibration_reading_ns(const Calibration *calibration);
/* The whole of one trap, with its share of a pass. */
double calibration_trap_ns(const Calibration *calibration, TrapKind kind);
