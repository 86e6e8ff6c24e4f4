#include "daemon/profile/region-guard.h"

#include <math.h>

#include "daemon/bpf/sites.h"
#include "lib/events/machine.h"
#include "lib/util/clock.h"

#define PASSES_TO_JUDGE 1000
#define LOST_SHARE_MAX 0.99
#define TRAP_SHARE_MAX 0.5
#define RUNTIME_TO_JUDGE_NS (50 * NS_PER_MS)

static double trap_ns(const Region *region, const Calibration *calibration) {
    if (region->kind == REGION_KERNEL || region->kind == REGION_PROGRAM)
        return calibration_trap_ns(calibration,
                                   region->kind == REGION_KERNEL ? TRAP_KPROBE : TRAP_TRAMPOLINE);
    return (calibration_trap_ns(calibration, region->begin.items[0].trap) +
            calibration_trap_ns(calibration, region->end.items[0].trap)) /
           2;
}

void region_guard_check(RegionGuard *guard, const Region *region, Attachment *attachment, const RowSet *sites,
                        const Calibration *calibration) {
    const Row *row = row_set_find(sites, &(RowKey){.site = (uint16_t)attachment_site(attachment)});
    const Row *timeslices = row_set_find(sites, &(RowKey){.site = (uint16_t)site_of_timeslices()});
    if (!row || guard->is_removed)
        return;

    if (timeslices && timeslices->count.runtime - guard->runtime >= RUNTIME_TO_JUDGE_NS) {
        const double ns = (row->count.runtime - guard->traps) * trap_ns(region, calibration);
        guard->trap_share =
            fmax(guard->trap_share, fmin(ns / (timeslices->count.runtime - guard->runtime), 1));
        guard->traps = row->count.runtime;
        guard->runtime = timeslices->count.runtime;
    }
    guard->is_removed =
        row->count.calls >= PASSES_TO_JUDGE && row->count.lost > LOST_SHARE_MAX * row->count.calls;
    if (guard->is_removed)
        attachment_disarm(attachment);
}

void region_guard_warn(const RegionGuard *guard, const Region *region, Report *report) {
    if (guard->is_removed)
        report_add_text(report, &report->warnings,
                        WARNING_OF_REGION
                        "%s was removed, since nearly all of its passes never reached its end. "
                        "Its begin may be inside a loop that its end is not in.",
                        region->name);
    else if (guard->trap_share > TRAP_SHARE_MAX)
        report_add_text(report, &report->warnings,
                        WARNING_OF_REGION
                        "%s has probes that take more than half of the workload's CPU time. "
                        "Measure a longer stretch, such as a caller.",
                        region->name);
}
