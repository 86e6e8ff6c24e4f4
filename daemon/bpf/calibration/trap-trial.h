#pragma once

/* Passes that the daemon makes through regions of its own, to see what their probes cost. */

#include "daemon/bpf/calibration/trial.h"

typedef struct TrapCosts {
    double window[TRAP_KINDS];    /* what a pass holds of its own probes, by the kind of its begin */
    double charges[CHARGE_KINDS]; /* what each adds to a window around it */
} TrapCosts;

/* For the TrapKinds whose bits are set. Runs like trial_run(). A source that was not valid gets NAN. */
int trap_trial_run(Probe *probe, unsigned kinds, TrapCosts ret[static SOURCES_MAX], Error *error);
