/* A table is planned as a list of fields, each a function that gives a row's cell. */
#include "client/view/rows.h"

#include <math.h>
#include <string.h>

#include "client/table.h"
#include "client/view/cells.h"
#include "common/text.h"

/* What goes last from a table that is too wide comes first. */
enum {
    RANK_ASKED = COLUMN_KEEP + 1,
    RANK_MAIN,
    RANK_ASKED_TOTAL,
    RANK_USEFUL,
    RANK_EXTRA,
    RANK_SPARE,
};

typedef struct Cell {
    const Report *report;
    const ReportRow *row;
    const ReportEvent *event;
    const ReportValue *value;
    double whole; /* the event's total over all rows */
} Cell;

typedef struct Field {
    Figure (*figure)(const Cell *cell);
    size_t event;
    bool asked;
} Field;

#define FIELDS_MAX (4 * REPORT_EVENTS_MAX)

typedef struct Plan {
    const Report *report;
    const RowList *rows;
    RowsKind kind;
    const char *sort;
    bool events_named;
    KeyList keys;
    Table table;
    size_t n_key_columns;
    Field fields[FIELDS_MAX];
    size_t n_fields;
} Plan;

static void plan_done(Plan *plan) {
    table_done(&plan->table);
}

static Figure calls(const Cell *cell) {
    return format_count(cell->row->calls);
}

static Figure error_percent(const Cell *cell) {
    const double percent = 100 * cell->row->errors / cell->row->calls;
    Figure figure = {"-"};

    if (percent > 0 && percent < 0.05)
        return (Figure){"<0.1"};
    if (isfinite(percent))
        snprintf(figure.text, sizeof(figure.text), "%.1f", percent);
    return figure;
}

static Figure denied(const Cell *cell) {
    return format_count(cell->row->denied);
}

static Figure lost(const Cell *cell) {
    return format_count(cell->row->lost);
}

static Figure total(const Cell *cell) {
    return cell_amount(cell->row, cell->event, cell->value, cell->value->total);
}

static Figure share(const Cell *cell) {
    return format_share(cell->value->total / cell->whole);
}

static Figure mean(const Cell *cell) {
    return cell_per_call(cell->row, cell->event, cell->value, cell->value->mean);
}

static Figure noise(const Cell *cell) {
    return format_share(value_noise(cell->value));
}

static Figure p50(const Cell *cell) {
    return format_amount(cell->value->p50, cell->event->is_time);
}

static Figure p99(const Cell *cell) {
    return format_amount(cell->value->p99, cell->event->is_time);
}

static Figure max(const Cell *cell) {
    return format_amount(cell->value->max, cell->event->is_time);
}

static Figure ipc(const Cell *cell) {
    return cell_doubtful(format_ratio(cell->row->ipc), cell->value->near_bias);
}

static Figure miss_rate(const Cell *cell) {
    return cell_doubtful(format_share(cell->row->cache_miss_rate), cell->value->near_bias);
}

static Figure bytes(const Cell *cell) {
    return format_bytes(cell->row->bytes);
}

static Figure per_byte(const Cell *cell) {
    return cell_doubtful(format_amount(cell->value->per_byte, cell->event->is_time), cell->value->near_bias);
}

static Figure switches(const Cell *cell) {
    return format_count(cell->row->switches);
}

static Cell cell_of(const Report *report, const ReportRow *row, size_t event) {
    return (Cell){report, row, &report->events[event], &row->values[event],
                  report->totals.values[event].total};
}

/* A column that would say nothing in any row is left out. */
static void add_field(Plan *plan, unsigned rank, const char *title, Field field) {
    bool has_content = rank <= RANK_ASKED;

    for (size_t i = 0; !has_content && i < plan->rows->count; i++) {
        const Cell cell = cell_of(plan->report, &plan->rows->items[i], field.event);
        const Figure figure = field.figure(&cell);
        has_content = strcmp(figure.text, "-") != 0 &&
                      (strcmp(figure.text, "0") != 0 || field.figure == mean || field.figure == total);
    }
    if (has_content) {
        table_add_column(&plan->table, COLUMN_NUMBER, rank, "%s", title);
        plan->fields[plan->n_fields++] = field;
    }
}

static bool sorts_by(const Plan *plan, const char *name, const char *suffix) {
    const char *rest = plan->sort ? text_after_prefix(plan->sort, name) : NULL;
    return rest && (strcmp(rest, suffix) == 0 || (!*rest && strcmp(suffix, ".total") == 0));
}

static void add_count(Plan *plan, unsigned rank, const char *title, const char *name,
                      Figure (*figure)(const Cell *)) {
    add_field(plan, sorts_by(plan, name, "") ? RANK_ASKED : rank, title, (Field){.figure = figure});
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
        Figure (*figure)(const Cell *);
    } statistics[] = {
        [STATISTIC_TOTAL] = {".total", "", total}, [STATISTIC_MEAN] = {".mean", "/CALL", mean},
        [STATISTIC_P50] = {".p50", "-P50", p50},   [STATISTIC_P99] = {".p99", "-P99", p99},
        [STATISTIC_MAX] = {".max", "-MAX", max},
    };
    const char *name = plan->report->events[event].name;
    const bool per_pass = statistic == STATISTIC_MEAN && plan->kind == ROWS_REGIONS;
    const bool is_cost = (int)event == rows_cost_event(plan->report);

    if (sorts_by(plan, name, statistics[statistic].sort) ||
        (is_cost && sorts_by(plan, statistics[statistic].sort + 1, "")))
        rank = MIN(rank, RANK_ASKED);
    if (rank != ONLY_IF_SORTED)
        add_field(plan, rank, event_title(name, per_pass ? "/PASS" : statistics[statistic].title).text,
                  (Field){statistics[statistic].figure, event, .asked = rank == RANK_ASKED});
}

static void add_cost(Plan *plan, size_t cost) {
    add_statistic(plan, cost, STATISTIC_TOTAL, COLUMN_KEEP);
    if (plan->kind != ROWS_REGIONS)
        add_field(plan, RANK_MAIN, "SHARE", (Field){.figure = share, .event = cost});
    add_statistic(plan, cost, STATISTIC_MEAN, COLUMN_KEEP);
    add_field(plan, RANK_MAIN, "NOISE", (Field){.figure = noise, .event = cost});
    add_statistic(plan, cost, STATISTIC_P50, RANK_SPARE);
    add_statistic(plan, cost, STATISTIC_P99, RANK_EXTRA);
    add_statistic(plan, cost, STATISTIC_MAX, ONLY_IF_SORTED);
    add_field(plan, RANK_MAIN, "IPC", (Field){.figure = ipc, .event = cost});
}

static void add_event(Plan *plan, size_t event) {
    const char *name = plan->report->events[event].name;
    const bool is_clock = strcmp(name, "cpu-time") == 0 || strcmp(name, "wall-time") == 0;
    const bool asked = plan->events_named && !is_clock;
    const bool misses = strcmp(name, "cache-misses") == 0;
    const bool useful = misses || strcmp(name, "page-faults") == 0 || strcmp(name, "wall-time") == 0;

    add_statistic(plan, event, STATISTIC_TOTAL, asked ? RANK_ASKED_TOTAL : ONLY_IF_SORTED);
    add_statistic(plan, event, STATISTIC_MEAN, asked ? RANK_ASKED : RANK_EXTRA - useful);
    for (Statistic statistic = STATISTIC_P50; statistic <= STATISTIC_MAX; statistic++)
        add_statistic(plan, event, statistic, ONLY_IF_SORTED);
    if (misses)
        add_field(plan, RANK_EXTRA, "MISS%", (Field){.figure = miss_rate, .event = event});
}

int rows_cost_event(const Report *report) {
    int cost = report_cost_event(report);

    for (size_t i = 0; cost < 0 && i < report->n_events; i++)
        if (report->events[i].counted)
            cost = (int)i;
    return cost;
}

static void plan_figures(Plan *plan) {
    const Report *report = plan->report;
    const KeyMask keys = key_list_mask(&plan->keys);
    const int cost = rows_cost_event(report);

    add_count(plan, COLUMN_KEEP, plan->kind == ROWS_REGIONS ? "PASSES" : "CALLS", "calls", calls);
    if (plan->kind == ROWS_REGIONS)
        add_count(plan, RANK_MAIN, "LOST", "lost", lost);
    else if (!(keys & KEY_BIT(KEY_RESULT)))
        add_count(plan, RANK_MAIN, "ERR%", "errors", error_percent);
    add_count(plan, RANK_MAIN, "DENIED", "denied", denied);

    if (cost >= 0)
        add_cost(plan, (size_t)cost);
    for (size_t i = 0; i < report->n_events; i++)
        if ((int)i != cost && report->events[i].counted)
            add_event(plan, i);

    const unsigned bytes_rank = keys & KEY_BIT(KEY_FDTYPE) ? RANK_ASKED_TOTAL : RANK_EXTRA;
    add_count(plan, bytes_rank, "BYTES", "bytes", bytes);
    if (cost >= 0)
        add_field(plan, bytes_rank, event_title(report->events[cost].name, "/BYTE").text,
                  (Field){.figure = per_byte, .event = (size_t)cost});
    add_count(plan, RANK_SPARE, "SWITCHES", "switches", switches);
}

static bool has_command_column(const KeyList *keys, Key key) {
    const KeyMask mask = key_list_mask(keys);
    return !(mask & KEY_BIT(KEY_COMM)) &&
           (key == KEY_THREAD || (key == KEY_PROCESS && !(mask & KEY_BIT(KEY_THREAD))));
}

static void plan_keys(Plan *plan) {
    static const char *const titles[KEY_COUNT] = {
        [KEY_SYSCALL] = "SYSCALL", [KEY_THREAD] = "TID",    [KEY_PROCESS] = "PID",
        [KEY_COMM] = "COMMAND",    [KEY_CGROUP] = "CGROUP", [KEY_CPU] = "CPU",
        [KEY_RESULT] = "RESULT",   [KEY_OP] = "OP",         [KEY_FDTYPE] = "FDTYPE",
    };

    if (plan->kind == ROWS_REGIONS)
        table_add_column(&plan->table, COLUMN_TEXT, COLUMN_KEEP, "REGION");
    for (size_t i = 0; i < plan->report->by.count; i++) {
        const Key key = plan->report->by.items[i];
        bool used = plan->kind != ROWS_REGIONS;
        for (size_t j = 0; !used && j < plan->rows->count; j++)
            used = row_key_text(&plan->rows->items[j], key) || !isnan(row_key_id(&plan->rows->items[j], key));
        if (used)
            plan->keys.items[plan->keys.count++] = key;
    }

    for (size_t i = 0; i < plan->keys.count; i++) {
        const Key key = plan->keys.items[i];
        table_add_column(&plan->table, key_is_id(key) ? COLUMN_NUMBER : COLUMN_TEXT, COLUMN_KEEP, "%s",
                         titles[key]);
        if (has_command_column(&plan->keys, key))
            table_add_column(&plan->table, COLUMN_TEXT, COLUMN_KEEP, "%s", titles[KEY_COMM]);
    }
    plan->n_key_columns = plan->table.n_columns;
}

static void add_keys(Plan *plan, const ReportRow *row) {
    Table *table = &plan->table;

    if (plan->kind == ROWS_REGIONS)
        table_add(table, row->region);
    for (size_t i = 0; i < plan->keys.count; i++) {
        const Key key = plan->keys.items[i];
        const char *text = row_key_text(row, key);
        if (key_is_id(key) && isnan(row_key_id(row, key)) && (row->other || row->exited))
            table_add(table, row->other ? "(other)" : "(exited)");
        else if (key_is_id(key))
            table_add(table, cell_id(row_key_id(row, key)).text);
        else if (key == KEY_SYSCALL && text && row_is_foreign(plan->report, row))
            table_printf(table, "%s (%s)", text, row->abi);
        else
            table_add(table, text ? text : "-");
        if (has_command_column(&plan->keys, key))
            table_add(table, row->comm ? row->comm : "-");
    }
}

int rows_print(const Report *report, RowsKind kind, const Options *options, Output *output, Error *error) {
    CLEANUP(plan_done)
    Plan plan = {
        .report = report,
        .rows = kind == ROWS_REGIONS ? &report->regions : &report->rows,
        .kind = kind,
        .sort = options->sort,
        .events_named = options->events.count > 0 && !string_list_contains(&options->events, "auto"),
    };

    plan_keys(&plan);
    plan_figures(&plan);
    for (size_t i = 0; i < plan.rows->count; i++) {
        add_keys(&plan, &plan.rows->items[i]);
        for (size_t j = 0; j < plan.n_fields; j++) {
            const Cell cell = cell_of(report, &plan.rows->items[i], plan.fields[j].event);
            table_add(&plan.table, plan.fields[j].figure(&cell).text);
        }
    }
    const int r = table_print(&plan.table, output, error);
    if (r < 0)
        return r;

    size_t n_missed = 0;
    for (size_t i = 0; i < plan.n_fields; i++)
        n_missed += plan.fields[i].asked && plan.table.columns[plan.n_key_columns + i].dropped;
    if (n_missed > 0 && kind != ROWS_BREAKDOWN)
        output_line(output, "No room for %zu of the events: widen the terminal, or use -x or -j.", n_missed);
    return 0;
}

int thread_totals_print(const Report *report, size_t count, Output *output, Error *error) {
    CLEANUP(table_done) Table table = {0};
    const int cost = rows_cost_event(report);
    size_t events[REPORT_EVENTS_MAX];
    size_t n_events = 0;

    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "TID");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "COMMAND");
    for (size_t i = 0; i < report->n_events; i++)
        if (report->events[i].counted && strcmp(report->events[i].name, "wall-time") != 0) {
            events[n_events++] = i;
            table_add_column(&table, COLUMN_NUMBER, (int)i == cost ? COLUMN_KEEP : RANK_MAIN, "%s",
                             event_title(report->events[i].name, "").text);
        }

    for (size_t i = 0; i < count; i++) {
        const ReportRow *row = &report->thread_totals.items[i];
        table_add(&table, cell_id(row->tid).text);
        table_add(&table, row->comm);
        for (size_t j = 0; j < n_events; j++) {
            const ReportValue *value = &row->values[events[j]];
            table_add(&table, value->present
                                  ? format_amount(value->total, report->events[events[j]].is_time).text
                                  : NOT_COUNTED);
        }
    }
    return table_print(&table, output, error);
}
