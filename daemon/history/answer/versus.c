/* What changed from an earlier window. Its figures are scaled to the time that was measured in the later. */

#include <math.h>
#include <string.h>

#include "daemon/history/answer/answer.h"

static bool is_in_both(const Window *window, const Window *before, const Report *report, int event) {
    const size_t slot = slot_of_event(report, (size_t)event);

    return report->events[event].counted && !isnan(row_total(window->table.all, slot)) &&
           !isnan(row_total(before->table.all, slot)) &&
           (slot == TIME_CPU || (report_counts_calls(report) && cover_counts_calls(&before->cover)));
}

void versus_describe(const Window *window, const Window *before, const Question *question, Report *report) {
    const char *named = question->query.events;
    const int asked = named ? report_find_event(report, named) : -1;
    int event = asked >= 0 ? asked : named ? -1 : report_cost_event(report);

    if (event < 0 || !is_in_both(window, before, report, event))
        event = report_find_event(report, time_name(TIME_CPU));
    if (asked >= 0 && asked != event)
        report_add_text(report, &report->warnings,
                        "%s was not counted in both windows, so this compares CPU time.", named);
    report->versus = (ReportVersus){
        .kind = question->versus == VERSUS_BOOT ? "boot" : "previous",
        .event = event >= 0 ? report->events[event].name : NULL,
        .start = report_keep_time(report, before->cover.start_ms),
        .end = report_keep_time(report, before->cover.end_ms),
        .seconds = (double)before->cover.measured_ms / SECOND_MS,
        .kernel = report_keep(report, before->cover.latest->kernel),
    };
}

static const char *cause_of(const ReportRow *row, const RowVersus *versus, double mean) {
    if (isnan(versus->change) || isnan(versus->calls) || isnan(row->calls) || versus->change == 0)
        return NULL;
    if (isnan(versus->mean) || isnan(mean))
        return isnan(mean) ? "gone" : "new";
    return fabs(versus->change_by_cost) > fabs(versus->change - versus->change_by_cost) ? "cost" : "calls";
}

void versus_compare(const Window *window, const Window *before, const Entry *entry, Report *report,
                    ReportRow *row) {
    const int event = report->versus.event ? report_find_event(report, report->versus.event) : -1;
    RowVersus *versus = report_allocate(report, 1, sizeof(RowVersus));
    if (!versus || event < 0)
        return;

    const double *earlier = figures_find_key(&before->table.rows, entry->hh.key, entry->hh.keylen);
    const double scale = (double)window->cover.measured_ms / fmax((double)before->cover.measured_ms, 1);
    const double counted = cover_counts_calls(&before->cover) ? 1 : NAN;
    const double total = row_total(earlier, slot_of_event(report, (size_t)event));
    const ReportValue *value = &row->values[event];

    *versus = (RowVersus){
        .calls = fmax(earlier[ROW_CALLS], 0) * scale * counted,
        .mean = finished_calls(earlier) >= 0.5 ? total / finished_calls(earlier) * counted : NAN,
        .total = round(total * scale),
    };
    versus->change = value->total - versus->total;
    versus->change_by_cost = round((value->mean - versus->mean) * finished_calls(entry->figures));
    versus->cause = cause_of(row, versus, value->mean);
    row->versus = versus;
}

/* Two boots seldom have the same load, so there the cost of a call is what matters. */
static double rank_of(const ReportRow *row, bool by_cost) {
    return !row->versus ? -1 : fmax(fabs(by_cost ? row->versus->change_by_cost : row->versus->change), -1);
}

static int compare_changes(const void *a, const void *b, void *userdata) {
    const bool by_cost = *(const bool *)userdata;
    return ORDER(rank_of(b, by_cost), rank_of(a, by_cost)) ?: ORDER(rank_of(b, false), rank_of(a, false));
}

void versus_rank(Report *report) {
    bool by_cost = strcmp(report->versus.kind, "boot") == 0;

    if (report->rows.count > 1)
        qsort_r(report->rows.items, report->rows.count, sizeof(ReportRow), compare_changes, &by_cost);
}
