#include <math.h>

#include "daemon/bpf/calibration/cost.h"
#include "daemon/report/estimate.h"
#include "daemon/report/steps.h"

/* The two traps of a region's pass are not calibrated. They cost no more than so many empty calls. */
#define PASS_IN_CALLS_MAX 16

/* The sums of each kind of site over the report's threads. They have also paid for the syscalls that the
 * reader did not ask about, so those are in it. */
static int sum_work(const Build *build, Row work[SITE_KINDS], Error *error) {
    const unsigned columns = build->range.sites.columns;
    int r = 0;

    if (!build->filters) {
        FOR_EACH_ROW(row, &build->range.sites)
            if (row->key.flags == 0)
                build_add_site(build, row, &work[build->plans[row->key.site].kind]);
        return 0;
    }

    ReportQuery query = *build->query;
    Build all = *build;
    if (query.syscalls) {
        query.thread_totals = false;
        all.query = &query;
        for (SiteKind kind = 0; kind < SITE_KINDS; kind++)
            all.tables[kind] = (Table){.sums.columns = columns};
        for (unsigned site = 0; site < SITES; site++)
            all.plans[site].wanted = true;
        r = build_by_key(&all, error);
    }
    for (SiteKind kind = 0; kind < SITE_KINDS; kind++) {
        FOR_EACH_ROW(row, &all.tables[kind].sums)
            row_add(&work[kind], row, columns, SCALE_PLUS);
        if (query.syscalls)
            table_clear(&all.tables[kind]);
    }
    return r;
}

/* Calls outside the profile's set pass the tracepoints too. They are no more than the machine has made, nor
 * than fit into the time that is left. */
static double most_uncounted(const Profile *profile, const Row work[SITE_KINDS]) {
    if (!profile->spec.syscalls)
        return 0;

    const Row *calls = &work[SITE_SYSCALL];
    const double made = (double)(probe_work(profile->engine->probe).calls - profile->work_at_start.calls);
    const double left_ns =
        row_value(&work[SITE_TIMESLICE], COLUMN_CPU_TIME).total - calls->columns[COLUMN_CPU_TIME].raw;
    return fmax(fmin(made - calls->count.calls, left_ns / profile->engine->calibration.cost.empty), 0);
}

static ReportNet net_of(Build *build, const Row work[SITE_KINDS], size_t event, double whole) {
    const Profile *profile = build->profile;
    const Calibration *calibration = &profile->engine->calibration;
    const unsigned source = columns_source(&profile->columns, event);
    if (source == SOURCE_NONE || isnan(whole))
        return (ReportNet){.total = NAN, .error = NAN};

    const Row *calls = &work[SITE_SYSCALL];
    const Row *timeslices = &work[SITE_TIMESLICE];
    if (!profile_counts_calls(profile))
        return (ReportNet){.total = whole,
                           .error = round(timer_error(&timeslices->columns[COLUMN_CPU_TIME],
                                                      sampling_period_ns(&profile->sampling)))};
    const UnitCosts unit = unit_costs(calibration, source, &profile->work_at_start);
    const double switches = calls->measured * calls->sum.switches / fmax(calls->sum.weight, 1);
    /* A switch passes one tracepoint where a call passes two, and its program does as much more. */
    const double switching = timeslices->count.calls * (unit.floor + unit.counting) +
                             timeslices->measured * unit.measuring +
                             switches * calibration_bias_switch(calibration, source);
    const double cost =
        calls->count.calls * (unit.floor + unit.counting) + calls->measured * unit.measuring + switching;
    const double unknown =
        most_uncounted(profile, work) * (unit.floor + unit.counting) * (1 + unit.error) +
        work[SITE_REGION].count.calls * PASS_IN_CALLS_MAX * calibration_whole(calibration, source).counted;
    if (isnan(cost))
        return (ReportNet){.total = NAN, .error = NAN};

    /* The whole is no less than its syscalls. */
    const unsigned column = (unsigned)columns_of_event(&profile->columns, event);
    const double least = fmin(fmax(row_value(calls, column).total, 0), whole);
    if (source == SOURCE_CPU_TIME) {
        build->probe_ns = fmin(cost, whole - least);
        build->switching_ns = switching;
    }
    return (ReportNet){.total = round(fmax(whole - cost, least)),
                       .error = round(cost * unit.error + unknown)};
}

int build_net(Build *build, Error *error) {
    Report *report = build->report;
    Row work[SITE_KINDS] = {0};

    const int r = sum_work(build, work, error);
    for (size_t event = 0; r == 0 && event < report->n_events; event++)
        report->events[event].net = net_of(build, work, event, report->events[event].scope_total);
    report->has_scope_net = true;
    return r;
}
