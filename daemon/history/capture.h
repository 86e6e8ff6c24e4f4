#pragma once

/* From a running profile to a step. It may run as a job. */

#include "daemon/history/step.h"
#include "daemon/profile/profile.h"

/* The profile's sums at the end of a step. Start with zero. */
typedef struct Boundary {
    Snapshot *snapshot;
    RowSet callers; /* by fold_caller_key() */
} Boundary;

void boundary_done(Boundary *boundary);

/* Fills in those sections of an empty step with what came after `since`, or after the start if that is NULL,
 * and after the callers in the profile's breakdown. The step's times are the caller's to set. */
int capture_step(Profile *profile, const Snapshot *since, unsigned sections, Step *step, Boundary *ret);
