#pragma once

/* Watches what a profile's regions do to its workload. */

#include "daemon/bpf/attachment.h"
#include "daemon/bpf/calibration/calibration.h"
#include "daemon/store/row.h"
#include "lib/report/report.h"

typedef struct RegionGuard {
    double traps;      /* at the last check */
    double runtime;    /* the scope's, then */
    double trap_share; /* of the scope's CPU time, the most between any two checks */
    bool is_removed;
} RegionGuard;

/* `sites` is up to date. Takes out a region that loses nearly all of its passes. */
void region_guard_check(RegionGuard *guard, const Region *region, Attachment *attachment, const RowSet *sites,
                        const Calibration *calibration);
void region_guard_warn(const RegionGuard *guard, const Region *region, Report *report);
