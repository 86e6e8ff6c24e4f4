/* The scope's totals, net of the probe. */

#include <math.h>

#include "daemon/profile/build.h"

/* The two traps of a region's pass are not calibrated. They cost no more than so many empty calls. */
#define PASS_IN_CALLS_MAX 16

/* What the threads of a report did, in every syscall that the profile takes in. */
typedef struct Work {
    Row calls;
    double passes;
} Work;

static void sum_slots(const Build *build, Work *work) {
    FOR_EACH_ROW(row, &build->span.slots)
        if (row->key.kind == 0 && row->key.slot < SYSCALL_SLOTS)
            row_add(&work->calls, row, build->span.slots.columns, (Scale){1, 1, row_factor(row)});
        else if (row->key.kind == 0 && row->key.slot != SLOT_QUANTUM)
            work->passes += row->count.calls;
}

static void sum_sheets(const Report *report, Work *work) {
    for (size_t i = 0; i < report->rows.count; i++)
        row_add(&work->calls, report->rows.lines[i].row, report->rows.rows.columns, SCALE_PLUS);
    for (size_t i = 0; i < report->regions.count; i++)
        work->passes += report->regions.lines[i].row->count.calls;
}

/* The threads that pass a filter have also paid for the syscalls that the reader did not ask about. */
static int sum_all_syscalls(const Build *build, Work *work, Error *error) {
    CLEANUP(report_freep) Report *report = calloc(1, sizeof(Report));
    if (!report)
        return error_no_memory(error);
    report->rows = report->regions = (Sheet){.rows.columns = build->span.slots.columns};

    Build all = *build;
    all.report = report;
    for (unsigned slot = 0; slot < SLOTS; slot++)
        all.wanted[slot] = slot != SLOT_QUANTUM;
    const int r = build_finer_lines(&all, error);
    sum_sheets(report, work);
    return r;
}

/* Calls outside the profile's set pass the tracepoints too. They are no more than the machine has made, nor
 * than fit into the time that is left. */
static double most_uncounted(const Build *build, const Row *calls) {
    const Profile *profile = build->profile;
    if (!profile->spec.syscalls)
        return 0;

    const double made = (double)(probe_calls(profile->engine->probe) - profile->work_at_start.calls);
    const double left_ns =
        line_value(build->report->whole.lines, COLUMN_CPU_TIME).total - calls->columns[COLUMN_CPU_TIME].raw;
    return fmax(fmin(made - calls->count.calls, left_ns / profile->engine->calibration.cost.empty), 0);
}

static Net net_of(const Build *build, const Work *work, unsigned column, double whole) {
    const Profile *profile = build->profile;
    const Calibration *calibration = &profile->engine->calibration;
    const unsigned source = probe_config(profile->engine->probe)->profiles[profile->bit].sources[column];
    if (source == SOURCE_NONE)
        return (Net){NAN, NAN};

    const Row *calls = &work->calls;
    const Row *quanta = build->report->whole.lines->row;
    const UnitCosts unit = unit_costs(calibration, source, &profile->work_at_start);
    const double switches = calls->measured * calls->sum.switches / fmax(calls->sum.weight, 1);
    /* A switch passes one tracepoint where a call passes two, and its program does as much more. */
    const double cost = (calls->count.calls + quanta->count.calls) * (unit.floor + unit.counting) +
                        (calls->measured + quanta->measured) * unit.measuring +
                        switches * calibration_bias_switch(calibration, source);
    const double unknown = most_uncounted(build, calls) * (unit.floor + unit.counting) * (1 + unit.doubt) +
                           work->passes * PASS_IN_CALLS_MAX * calibration_whole(calibration, source).counted;
    if (isnan(whole - cost))
        return (Net){NAN, NAN};

    /* The whole is no less than its syscalls. */
    const double least = fmin(fmax(row_value(calls, column).total, 0), whole);
    return (Net){fmax(whole - cost, least), cost * unit.doubt + unknown};
}

int build_net(Build *build, Error *error) {
    Report *report = build->report;
    Work work = {0};
    int r = 0;

    if (!build->filters)
        sum_slots(build, &work);
    else if (!build->query->syscalls)
        sum_sheets(report, &work);
    else
        r = sum_all_syscalls(build, &work, error);

    for (size_t event = 0; r == 0 && event < report->n_events; event++) {
        const double whole = report_quanta_value(report, report->whole.lines, event).total;
        report->net[event] =
            isnan(whole) ? (Net){NAN, NAN} : net_of(build, &work, (unsigned)report->columns[event], whole);
        if (!isnan(whole) && isnan(report->net[event].total) &&
            string_list_printf(&report->notes,
                               "scope_net has no %s, since that counter is not calibrated now.",
                               report->events[event].name) < 0)
            r = error_no_memory(error);
    }
    return r;
}
