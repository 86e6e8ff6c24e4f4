#include "lib/pmusys/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/events/machine.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

static const char *keep_cpu_name(Report *report) {
    char text[256];

    if (machine_read("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", text, sizeof(text)) == 0) {
        const uint64_t id = strtoull(text, NULL, 16);
        snprintf(text, sizeof(text), "implementer 0x%02" PRIx64 " part 0x%03" PRIx64, id >> 24 & 0xff,
                 id >> 4 & 0xfff);
        return report_keep(report, text);
    }

    AUTO_FCLOSE FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(text, sizeof(text), file))
        if (text_after_prefix(text, "model name\t:"))
            return report_keep(report, text_trim(strchr(text, ':') + 1));
    return "unknown";
}

static void set_head(Report *report, Period period) {
    struct utsname names = {0};
    IsoTime start;
    char text[320];

    uname(&names);
    report->host = (ReportHost){report_keep(report, names.nodename), report_keep(report, names.release),
                                report_keep(report, names.machine), keep_cpu_name(report),
                                (double)sysconf(_SC_NPROCESSORS_ONLN)};
    report->profile = "libpmusys";
    report->measure = "all";
    report->syscalls = "none";
    report->start = report_keep(report, iso_time(period.realtime_ns, &start));
    report->seconds = ns_to_seconds(monotonic_ns() - period.monotonic_ns);
    snprintf(text, sizeof(text), "%016" PRIx64, period.realtime_ns);
    report->instance = report_keep(report, text);
    snprintf(text, sizeof(text), "%.255s, pid %d", program_invocation_short_name, (int)getpid());
    report->scope = report_keep(report, text);
}

static ReportEvent *add_event(Report *report, const char *name, const char *unit, Refusal refusal) {
    ReportEvent *event = &report->events[report->n_events++];

    *event = (ReportEvent){
        .name = name,
        .unit = unit,
        .is_time = strcmp(unit, "ns") == 0,
        .status = pmusys_status_name(refusal.status),
        .reason = refusal.reason,
        .counted = refusal.status == PMUSYS_COUNTING || refusal.status == PMUSYS_PARTIAL,
        .bias = NAN,
        .bias_cold = NAN,
        .bias_switch = NAN,
        .scope_total = NAN,
        .net.total = NAN,
    };
    return event;
}

static ReportEvent *add_column(Report *report, const Totals *totals, const char *name, const char *unit) {
    const size_t column = report->n_events;
    Refusal refusal = totals->refusals[column];
    ColumnSums sums = {0};

    for (const Region *region = totals->regions; region; region = region->next)
        column_add(&sums, region->columns[column]);
    if (refusal.reason && sums.passes > 0)
        refusal.status = PMUSYS_PARTIAL;

    ReportEvent *event = add_event(report, name, unit, refusal);
    if (sums.passes > 0)
        event->bias = (double)sums.bias / (double)sums.passes;
    return event;
}

static void add_events(Report *report, const Choice *choice, const Totals *totals) {
    for (const Event *from = choice->events.items; report->n_events < choice->events.count; from++) {
        ReportEvent *event = add_column(report, totals, from->name, event_unit(from));
        char config[32];
        snprintf(config, sizeof(config), "0x%" PRIx64, (uint64_t)from->attr.config);
        event->attr =
            (ReportAttr){from->attr.type, report_keep(report, config), *from->pmu ? from->pmu : NULL};
        event->meaning = event_meaning(from);
    }

    add_column(report, totals, time_name(TIME_WALL), "ns");
    for (Time time = 0; time < TIME_COUNT; time++)
        if (time != TIME_WALL && choice->times & 1U << time)
            add_event(report, time_name(time), "ns", (Refusal){PMUSYS_NOT_SUPPORTED, REASON_NOT_A_COUNTER});
}

/* One warning for all the events that share a reason. */
static void add_reasons(Report *report) {
    const ReportEvent *const end = report->events + report->n_events;

    for (const ReportEvent *event = report->events; event < end; event++) {
        CLEANUP(buffer_done) Buffer names = {0};
        for (const ReportEvent *other = report->events; event->reason && other < end; other++) {
            if (other->reason != event->reason || other->status != event->status)
                continue;
            if (other < event)
                break;
            buffer_printf(&names, "%s%s", other > event ? ", " : "", other->name);
        }
        if (names.length > 0)
            report_add_text(report, &report->warnings, "%s (%s): %s.", names.data, event->status,
                            event->reason);
    }
}

/* The passes that a column missed are taken to be like the others. */
static void set_value(ReportValue *value, const ColumnSums *sums, double passes, int64_t bias_error) {
    value->present = true;
    value->coverage = (double)sums->passes / passes;
    value->mean = (double)sums->net / (double)sums->passes;
    value->total = round((double)sums->net / value->coverage);
    value->raw_total = round((double)(sums->net + sums->bias) / value->coverage);
    value->max = (double)sums->max;
    value->near_bias = value->mean < (double)bias_error;
}

static void set_ratios(Report *report, const EventList *events, ReportRow *row) {
    for (size_t above = 0; above < events->count; above++)
        for (size_t below = 0; below < events->count; below++) {
            const char *name = event_ratio_name(&events->items[above], &events->items[below]);
            const int index = name ? report_ratio(report, name) : -1;
            if (index >= 0 && row->values[below].mean > 0)
                row->ratios[index] = row->values[above].mean / row->values[below].mean;
        }
}

static void add_row(Report *report, const Choice *choice, const Totals *totals, const Region *region) {
    ReportRow *row = &report->regions.items[report->regions.count];
    if (!report_init_row(report, row))
        return;

    report->regions.count++;
    row->region = region->name;
    row->calls = (double)region->begun;
    row->measured = (double)region->ended;
    row->lost = (double)region->lost;
    row->in_flight = (double)(region->begun - region->ended - region->lost);
    for (size_t i = 0; i < totals->n_columns; i++)
        if (region->columns[i].passes > 0) {
            set_value(&row->values[i], &region->columns[i], row->measured, totals->bias_error[i]);
            row->estimated |= region->columns[i].passes < region->ended;
        }
    set_ratios(report, &choice->events, row);
    report->lost.unpaired += row->lost;
}

static void add_losses(Report *report, const Totals *totals) {
    ReportLost *lost = &report->lost;
    double open = 0;

    for (size_t i = 0; i < report->regions.count; i++)
        open += report->regions.items[i].in_flight;
    lost->table_full = (double)totals->without_memory;
    if (lost->unpaired > 0) {
        lost->causes[lost->n_causes++] = (ReportLoss){
            "passes", "unseen-end", "pmusys_end() was skipped, or they nest too deeply", lost->unpaired};
        report_add_text(report, &report->warnings, "Lost passes: %.0f; %s.", lost->unpaired,
                        lost->causes[0].reason);
    }
    if (open > 0)
        report_add_text(report, &report->warnings, "Passes that had not ended at exit: %.0f.", open);
    if (totals->stray_ends > 0)
        report_add_text(report, &report->warnings,
                        "Calls of pmusys_end() with no open pass of that name in their thread: %" PRIu64 ".",
                        totals->stray_ends);
    if (totals->without_memory > 0)
        report_add_text(report, &report->warnings, "Passes that found no memory: %.0f.", lost->table_full);
    if (totals->lacks_bias)
        report_add_text(report, &report->warnings, "In some threads " REASON_NO_BIAS ".");
}

static int compare_rows(const void *a, const void *b, void *column) {
    const ReportRow *first = a;
    const ReportRow *second = b;
    const size_t i = *(const size_t *)column;
    const int order = ORDER(fmax(second->values[i].total, 0), fmax(first->values[i].total, 0));
    return order != 0 ? order : strcmp(first->region, second->region);
}

Report *summary_make(const Choice *choice, const Totals *totals, Period period) {
    CLEANUP(report_freep) Report *report = report_new();
    if (!report)
        return NULL;

    set_head(report, period);
    add_events(report, choice, totals);
    add_reasons(report);
    report->rows.present = report->has_scope_net = true;
    report->regions = (RowList){report_allocate(report, totals->n_regions, sizeof(ReportRow)), 0, true};
    if (!report->regions.items || !report_init_row(report, &report->totals))
        return NULL;
    for (const Region *region = totals->regions; region; region = region->next)
        add_row(report, choice, totals, region);
    add_losses(report, totals);

    size_t first_counted = 0;
    while (!report->events[first_counted].counted)
        first_counted++;
    qsort_r(report->regions.items, report->regions.count, sizeof(ReportRow), compare_rows, &first_counted);
    return report->out_of_memory ? NULL : TAKE_PTR(report);
}
