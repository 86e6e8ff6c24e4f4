#pragma once

/* All that the probe costs the threads that it runs in. A window's bias is only a part of that: the
 * tracepoints, the counting and the recording are outside the window. */

#include "daemon/bpf/calibration/calibration.h"

/* What one call costs in one source. NAN for a source that is not calibrated. */
typedef struct UnitCosts {
    double floor;     /* in scope or not */
    double counting;  /* more, when it is counted */
    double measuring; /* more, when it is measured */
    double error;     /* the share by which these may be off */
} UnitCosts;

/* Under the load that there has been since then. */
UnitCosts unit_costs(const Calibration *calibration, unsigned source, const ProbeWork *since);
