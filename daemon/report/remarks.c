#include <inttypes.h>
#include <math.h>

#include "daemon/report/losses.h"
#include "daemon/report/remarks.h"
#include "daemon/report/steps.h"

/* Less than this, and an event that is counting now is still called partial. */
#define COVERAGE_FULL 0.999
/* The same where no check found trouble. Each change in the set of counters costs a moment's values. */
#define COVERAGE_FULL_UNTROUBLED 0.99
/* How far a time range may be from the duration that was asked for, before the report warns of it. */
#define RANGE_TOLERANCE 0.2

/* The share of the measured calls in which a column was valid; NAN when there were none. */
static double coverage(const Build *build, int column) {
    double valid = 0;
    double all = 0;

    FOR_EACH_ROW(row, &build->range.sites)
        if (row->key.flags == 0 && build->plans[row->key.site].kind != SITE_TIMESLICE &&
            column_is_read(column)) {
            valid += MAX(row->columns[column].weight, 0);
            all += row->sum.weight;
        }
    return all > 0 ? valid / all : NAN;
}

static void remark_on_event(const Build *build, size_t index) {
    const EventState *state = &build->profile->columns.states[index];
    const double share =
        columns_is_unproven(&build->profile->columns, index) ? NAN : coverage(build, state->column);
    const bool gave_way =
        probe_work(build->profile->engine->probe).gave_way != build->profile->work_at_start.gave_way;
    const char *trouble =
        state->trouble
            ?: gave_way && share < COVERAGE_FULL_UNTROUBLED
               ? "the counters gave way to another user of the PMU, or were being calibrated"
               : NULL;
    Report *report = build->report;
    ReportEvent *event = &report->events[index];
    char reason[1024];

    /* A call that is being recorded can look as if it had been missed, so it takes a known cause. */
    if (event->counted ? !event->reason && share < COVERAGE_FULL && trouble && state->claim.counter
                       : share > 0) {
        snprintf(reason, sizeof(reason), "it was counted in %.1f%% of the measured calls. %s: %s",
                 floor(share * 1000) / 10, event->reason ? "Now" : "It counts now; before",
                 event->reason ? event->reason : trouble);
        event->status = counter_status_name(COUNTER_PARTIAL);
        event->reason = report_keep(report, reason);
        event->counted = true;
    }
    if (!event->counted && profile_counts_calls(build->profile))
        report_add_text(report, &report->warnings, "cannot count %s: %s", event->name, event->reason);
    if (!isnan(event->scope_total) && isnan(event->net.total))
        report_add_text(report, &report->notes,
                        "scope_net has no %s, since that counter is not calibrated now.", event->name);
}

static bool was_folded(const Build *build, unsigned flags) {
    FOR_EACH_ROW(row, &build->profile->breakdown.rows)
        if (row->key.flags & flags)
            return true;
    return false;
}

static void remark_on_losses(const Build *build, Report *report) {
    const ReportLost *lost = &report->lost;
    const bool by_key = build->filters || build->tables[SITE_SYSCALL].keys != KEY_BIT(KEY_SYSCALL);

    if (lost->table_full > 0 && by_key)
        report_add_text(report, &report->warnings,
                        "%.0f measured call%s found no room among %" PRIu32
                        " rows, and went %s. Raise MaxRows.",
                        lost->table_full, lost->table_full == 1 ? "" : "s", build->profile->spec.max_rows,
                        build->filters ? "past the filter" : "to (other)");
    if (build->filters &&
        was_folded(build, build->filters & keys_with(KEY_IS_TASK_ID) ? ROW_EXITED | ROW_OTHER : ROW_OTHER))
        report_add_text(
            report, &report->notes,
            "Rows of threads that exited some time ago have lost keys, and the filter may leave them out.");
}

void remark_on_measuring(Report *report) {
    const double misses = report->lost.probe_misses;

    if (misses > 0)
        report_add_text(report, &report->warnings,
                        "The kernel skipped the probe %.0f time%s, in any process, so counts may be short.",
                        misses, misses == 1 ? "" : "s");
    report_add_text(
        report, &report->notes, "%s",
        report_counts_calls(report)
            ? "A syscall is measured from sys_enter to sys_exit. That includes interrupts, and leaves out "
              "seccomp filters, the kernel's entry and exit code, and page faults that the call causes later."
            : "With Measure=none no call is seen, so counts and means are null. CPU time comes "
              "from stack samples. A syscall's leaves out the kernel's entry and exit code.");
}

void build_remarks(Build *build) {
    const TimeRange *range = &build->range;
    const double wanted = ns_to_seconds(range->wanted_ns);
    Report *report = build->report;

    for (size_t event = 0; event < report->n_events; event++)
        if (build->chosen[event])
            remark_on_event(build, event);
    report->lost = losses_between(range->since ? &range->since->lost : NULL, &range->lost);
    remark_on_losses(build, report);
    if (wanted > 0 && fabs(report->seconds - wanted) > MAX(wanted * RANGE_TOLERANCE, 1))
        report_add_text(report, &report->warnings,
                        "A client's profile remembers a day, so this report covers %.0f s, not %.0f s.",
                        report->seconds, wanted);
    remark_on_measuring(report);
    for (const ReportRow *row = report->regions.items; row < report->regions.items + report->regions.count;
         row++)
        if (row->measured > 0 && !(row->values[report_find_event(report, "cpu-time")].coverage >= 1)) {
            report_add_text(
                report, &report->warnings,
                "Some passes moved to another thread, or another fibre began one meanwhile. Those have "
                "only their wall time, and the other totals are scaled up from the rest.");
            break;
        }
}
