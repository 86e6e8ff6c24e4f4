#pragma once

/* What the probe adds to a window on one class of CPUs: those of one kind, with the same counters counting.
 */

#include "daemon/bpf/calibration/trap-trial.h"

#define CALIBRATION_MEMORY 5

/* For one source. */
typedef struct Bias {
    double warm;        /* the median of `recent` */
    double rare;        /* the part of that which most calls do not pay */
    double cold_gap;    /* more, when the caches are cold */
    double switch_bias; /* more, at each switch */
    WholeCost whole;
    TrapCosts traps;
    double recent[CALIBRATION_MEMORY];
    size_t n_recent;
    double warm_at_switch; /* `warm` when `switch_bias` and `whole` were measured: they drift together */
} Bias;

typedef struct CpuClass {
    unsigned core_kind;
    uint32_t counting;
    uint32_t known; /* sources */
    unsigned traps; /* a bit for each TrapKind that has been measured */
    bool is_used;   /* by some CPU now */
    double call_ns; /* of a measured call that does nothing */
    Bias biases[SOURCES_MAX];
} CpuClass;

/* Each includes those before it. Only the last makes a source known. */
typedef enum Depth {
    DEPTH_WARM,
    DEPTH_COLD,
    DEPTH_SWITCH,
} Depth;

/* On the present CPU, which must be of the class. */
int class_measure(CpuClass *class, Probe *probe, const CounterPool *pool, Depth depth, Error *error);
/* Likewise, for those of these TrapKinds that it lacks. */
int class_measure_traps(CpuClass *class, Probe *probe, unsigned kinds, Error *error);
/* The sources in `left_out` are then never valid. */
void class_write(const CpuClass *class, uint32_t left_out, ClassBias *ret);

/* By how much the warm bias has changed since the others were measured. */
double bias_drift(const Bias *bias);
