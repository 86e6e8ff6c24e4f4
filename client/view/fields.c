#include "client/view/fields.h"

#include <math.h>
#include <string.h>

#include "client/output/table.h"
#include "client/view/history.h"
#include "lib/util/text.h"

/* What goes last from a table that is too wide comes first. */
enum {
    RANK_SORTED = COLUMN_KEEP + 1,
    RANK_MAIN,
    RANK_ASKED,
    RANK_USEFUL,
    RANK_EXTRA,
    RANK_SPARE,
};

struct FieldInput {
    const ReportRow *row;
    const ReportEvent *event;
    const ReportValue *value;
    double whole; /* the event's total over all rows */
};

typedef struct Plan {
    const Report *report;
    const RowList *rows;
    const Options *options;
    bool of_regions;
    RowFields *fields;
} Plan;

static Figure calls(const FieldInput *input) {
    return format_count(input->row->calls);
}

static Figure error_percent(const FieldInput *input) {
    const double percent = 100 * input->row->errors / input->row->calls;
    Figure figure = {"-"};

    if (percent > 0 && percent < 0.05)
        return (Figure){"<0.1"};
    if (isfinite(percent))
        snprintf(figure.text, sizeof(figure.text), "%.1f", percent);
    return figure;
}

static Figure denied(const FieldInput *input) {
    return format_count(input->row->denied);
}

static Figure lost(const FieldInput *input) {
    return format_count(input->row->lost);
}

static Figure total(const FieldInput *input) {
    return cell_amount(input->row, input->event, input->value, input->value->total);
}

static Figure total_error(const FieldInput *input) {
    return format_amount(input->value->total_error, input->event->is_time);
}

static Figure share(const FieldInput *input) {
    return format_share(input->value->total / input->whole);
}

static Figure mean(const FieldInput *input) {
    return cell_per_call(input->row, input->event, input->value, input->value->mean);
}

static Figure noise(const FieldInput *input) {
    return format_share(value_noise(input->value));
}

static Figure p50(const FieldInput *input) {
    return format_amount(input->value->p50, input->event->is_time);
}

static Figure p99(const FieldInput *input) {
    return format_amount(input->value->p99, input->event->is_time);
}

static Figure max(const FieldInput *input) {
    return format_amount(input->value->max, input->event->is_time);
}

static Figure ipc(const FieldInput *input) {
    return cell_near_bias(format_ratio(input->row->ratios[RATIO_IPC]), input->value->near_bias);
}

static Figure miss_rate(const FieldInput *input) {
    return cell_near_bias(format_share(input->row->ratios[RATIO_CACHE_MISSES]), input->value->near_bias);
}

static Figure bytes(const FieldInput *input) {
    return format_bytes(input->row->bytes);
}

static Figure per_byte(const FieldInput *input) {
    return cell_near_bias(format_amount(input->value->per_byte, input->event->is_time),
                          input->value->near_bias);
}

static Figure switches(const FieldInput *input) {
    return format_count(input->row->switches);
}

static Figure peak(const FieldInput *input) {
    return format_local_time(input->row->peak);
}

static Figure change(const FieldInput *input) {
    const double amount = row_versus(input->row)->change;
    Figure figure;

    snprintf(figure.text, sizeof(figure.text), "%s%.20s",
             amount > 0   ? "+"
             : amount < 0 ? "-"
                          : "",
             format_amount(fabs(amount), input->event->is_time).text);
    return figure;
}

static Figure cause(const FieldInput *input) {
    Figure figure;

    snprintf(figure.text, sizeof(figure.text), "%s", row_versus(input->row)->cause ?: "-");
    return figure;
}

static Figure from_to(Figure before, Figure after) {
    Figure figure;

    snprintf(figure.text, sizeof(figure.text), "%.13s -> %.13s", before.text, after.text);
    return figure;
}

static Figure calls_versus(const FieldInput *input) {
    return from_to(format_count(round(row_versus(input->row)->calls)), calls(input));
}

static Figure mean_versus(const FieldInput *input) {
    return from_to(format_amount(row_versus(input->row)->mean, input->event->is_time), mean(input));
}

Figure row_field_cell(const RowField *field, const Report *report, const ReportRow *row) {
    const size_t event = field->event;
    return field->figure(
        &(FieldInput){row, &report->events[event], &row->values[event], report->totals.values[event].total});
}

/* A column that would say nothing in any row is left out, unless the next interval may well need it. */
static void add_field(Plan *plan, unsigned rank, const char *title, RowField field) {
    const bool is_cost = field.figure == mean || field.figure == total;
    const bool steady = is_cost || field.figure == error_percent || field.figure == share;
    bool wanted = rank <= RANK_SORTED || field.asked || (steady && plan->options->interval_ms > 0);

    for (size_t i = 0; !wanted && i < plan->rows->count; i++) {
        const Figure figure = row_field_cell(&field, plan->report, &plan->rows->items[i]);
        wanted = strcmp(figure.text, "-") != 0 && (is_cost || strcmp(figure.text, "0") != 0);
    }
    if (wanted) {
        field.rank = rank;
        snprintf(field.title.text, sizeof(field.title.text), "%s", title);
        plan->fields->items[plan->fields->count++] = field;
    }
}

static bool sorts_by(const Plan *plan, const char *name, const char *suffix) {
    const char *rest = plan->options->sort ? text_after_prefix(plan->options->sort, name) : NULL;
    return rest && (strcmp(rest, suffix) == 0 || (!*rest && strcmp(suffix, ".total") == 0));
}

static void add_count(Plan *plan, unsigned rank, const char *title, const char *name,
                      Figure (*figure)(const FieldInput *)) {
    add_field(plan, sorts_by(plan, name, "") ? RANK_SORTED : rank, title, (RowField){.figure = figure});
}

typedef enum Statistic {
    STATISTIC_TOTAL,
    STATISTIC_MEAN,
    STATISTIC_P50,
    STATISTIC_P99,
    STATISTIC_MAX,
} Statistic;

#define ONLY_IF_SORTED UINT32_MAX

static void add_statistic(Plan *plan, size_t event, Statistic statistic, unsigned rank) {
    static const struct {
        const char *sort;
        const char *title;
        Figure (*figure)(const FieldInput *);
    } statistics[] = {
        [STATISTIC_TOTAL] = {".total", "", total}, [STATISTIC_MEAN] = {".mean", "/CALL", mean},
        [STATISTIC_P50] = {".p50", "-P50", p50},   [STATISTIC_P99] = {".p99", "-P99", p99},
        [STATISTIC_MAX] = {".max", "-MAX", max},
    };
    const char *name = plan->report->events[event].name;
    const bool per_pass = statistic == STATISTIC_MEAN && plan->of_regions;
    const bool is_cost = (int)event == rows_cost_event(plan->report);

    if (sorts_by(plan, name, statistics[statistic].sort) ||
        (is_cost && sorts_by(plan, statistics[statistic].sort + 1, "")))
        rank = MIN(rank, RANK_SORTED);
    if (rank != ONLY_IF_SORTED)
        add_field(
            plan, rank, event_title(name, per_pass ? "/PASS" : statistics[statistic].title).text,
            (RowField){.figure = statistics[statistic].figure, .event = event, .asked = rank == RANK_ASKED});
}

static void add_cost(Plan *plan, size_t cost) {
    add_statistic(plan, cost, STATISTIC_TOTAL, COLUMN_KEEP);
    if (!report_counts_calls(plan->report))
        add_field(plan, RANK_MAIN, "+/-", (RowField){.figure = total_error, .event = cost});
    if (!plan->of_regions)
        add_field(plan, RANK_MAIN, "SHARE", (RowField){.figure = share, .event = cost});
    if (!report_counts_calls(plan->report))
        return;
    add_statistic(plan, cost, STATISTIC_MEAN, COLUMN_KEEP);
    add_field(plan, RANK_MAIN, "NOISE", (RowField){.figure = noise, .event = cost});
    add_statistic(plan, cost, STATISTIC_P50, RANK_SPARE);
    add_statistic(plan, cost, STATISTIC_P99, RANK_EXTRA);
    add_statistic(plan, cost, STATISTIC_MAX, ONLY_IF_SORTED);
    add_field(plan, RANK_MAIN, "IPC", (RowField){.figure = ipc, .event = cost});
}

static void add_event(Plan *plan, size_t event) {
    const char *name = plan->report->events[event].name;
    const StringList *events = &plan->options->events;
    const bool is_clock =
        time_find(name) != TIME_COUNT &&
        !(time_is_wait(name) && event_is_named(&plan->report->events[event], plan->options));
    const bool asked = events->count > 0 && !string_list_contains(events, "auto") && !is_clock;
    const bool misses = strcmp(name, "cache-misses") == 0;
    const bool useful = misses || strcmp(name, "page-faults") == 0 || strcmp(name, "wall-time") == 0;

    /* A wait that is under a tenth of the wall time explains little. */
    const int wall = report_find_event(plan->report, "wall-time");
    bool matters = asked || !time_is_wait(name) || wall < 0 || plan->options->interval_ms > 0;
    for (const ReportRow *row = plan->rows->items; !matters && row < plan->rows->items + plan->rows->count;
         row++)
        matters = row->values[event].total > fabs(row->values[wall].total) / 10;
    if (!matters)
        return;

    add_statistic(plan, event, STATISTIC_TOTAL, asked ? RANK_ASKED : ONLY_IF_SORTED);
    add_statistic(plan, event, STATISTIC_MEAN, asked ? RANK_ASKED : (useful ? RANK_USEFUL : RANK_EXTRA));
    for (Statistic statistic = STATISTIC_P50; statistic <= STATISTIC_MAX; statistic++)
        add_statistic(plan, event, statistic, ONLY_IF_SORTED);
    if (misses)
        add_field(plan, RANK_EXTRA, "MISS%", (RowField){.figure = miss_rate, .event = event});
}

int rows_cost_event(const Report *report) {
    int cost = report_cost_event(report);

    for (size_t i = 0; cost < 0 && i < report->n_events; i++)
        if (report->events[i].counted)
            cost = (int)i;
    return cost;
}

static void plan_versus(Plan *plan, size_t event) {
    add_field(plan, COLUMN_KEEP, "CHANGE", (RowField){.figure = change, .event = event});
    add_field(plan, RANK_MAIN, "CAUSE", (RowField){.figure = cause});
    if (report_counts_calls(plan->report)) {
        add_field(plan, RANK_USEFUL, "CALLS", (RowField){.figure = calls_versus});
        add_field(plan, RANK_EXTRA, event_title(plan->report->events[event].name, "/CALL").text,
                  (RowField){.figure = mean_versus, .event = event});
    }
    add_statistic(plan, event, STATISTIC_TOTAL, RANK_SPARE);
}

static void plan_figures(Plan *plan) {
    const Report *report = plan->report;
    const KeyMask keys = key_list_mask(&report->by);
    const int cost = rows_cost_event(report);

    if (!report_counts_calls(report) && cost >= 0) {
        add_cost(plan, (size_t)cost);
        return;
    }
    add_count(plan, COLUMN_KEEP, plan->of_regions ? "PASSES" : "CALLS", "calls", calls);
    if (plan->of_regions)
        add_count(plan, RANK_MAIN, "LOST", "lost", lost);
    else if (!(keys & KEY_BIT(KEY_RESULT)))
        add_count(plan, RANK_MAIN, "ERR%", "errors", error_percent);
    add_count(plan, RANK_MAIN, "DENIED", "denied", denied);

    if (cost >= 0)
        add_cost(plan, (size_t)cost);
    for (size_t i = 0; i < report->n_events; i++)
        if ((int)i != cost && event_is_shown(&report->events[i], plan->options))
            add_event(plan, i);

    const unsigned bytes_rank = keys & keys_with(KEY_IS_DESCRIPTOR) ? RANK_ASKED : RANK_EXTRA;
    add_count(plan, bytes_rank, "BYTES", "bytes", bytes);
    if (cost >= 0)
        add_field(plan, bytes_rank, event_title(report->events[cost].name, "/BYTE").text,
                  (RowField){.figure = per_byte, .event = (size_t)cost});
    add_count(plan, RANK_SPARE, "SWITCHES", "switches", switches);
}

void row_fields_choose(const Report *report, const RowList *rows, const Options *options, RowFields *ret) {
    Plan plan = {report, rows, options, rows == &report->regions, ret};
    const int compared = report->versus.event ? report_find_event(report, report->versus.event) : -1;

    ret->count = 0;
    if (compared >= 0)
        plan_versus(&plan, (size_t)compared);
    else
        plan_figures(&plan);
    add_field(&plan, RANK_MAIN, "PEAK", (RowField){.figure = peak});
}
