/* Sorting a report's rows. */

#include <math.h>

#include "daemon/bpf/sites.h"
#include "daemon/profile/build.h"
#include "lib/util/nearest.h"

typedef enum Figure {
    FIGURE_CALLS,
    FIGURE_ERRORS,
    FIGURE_NAME,
    FIGURE_BYTES,
    FIGURE_MEASURED,
    FIGURE_SWITCHES,
    /* Of an event. */
    FIGURE_TOTAL,
    FIGURE_MEAN,
    FIGURE_P50,
    FIGURE_P99,
    FIGURE_MAX,
    FIGURE_COUNT,
} Figure;

static const char *const figure_names[FIGURE_COUNT] = {
    "calls", "errors", "name", "bytes", "measured", "switches", "total", "mean", "p50", "p99", "max",
};

typedef struct Order {
    Figure figure;
    int column;
} Order;

/* FIGURE_COUNT when there is none of that name. */
static Figure find_figure(const char *name, Figure first) {
    while (first < FIGURE_COUNT && strcmp(figure_names[first], name) != 0)
        first++;
    return first;
}

/* On-CPU cost, never waiting. */
static int cost_column(const Columns *columns) {
    size_t event;
    return columns_find(columns, "cycles", &event, NULL) == 0 &&
                   columns_describe(columns, event).status <= COUNTER_PARTIAL
               ? columns_of_event(columns, event)
               : COLUMN_CPU_TIME;
}

static int unknown_order(const Columns *columns, const char *text, Error *error) {
    Nearest nearest = nearest_start(text);

    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        nearest_offer(&nearest, figure_names[figure]);
    for (size_t event = 0; event < columns_event_count(columns); event++)
        nearest_offer(&nearest, columns_event_name(columns, event));
    return error_set(
        error, EINVAL, "bad-parameter",
        "cannot sort by '%.100s'%s; use calls, errors, name, bytes, measured, switches, or one of the "
        "profile's events with .total, .mean, .p50, .p99 or .max",
        text, nearest_hint(&nearest));
}

static int parse_order(const Columns *columns, const char *text, Order *ret, Error *error) {
    size_t event;

    *ret = (Order){text ? find_figure(text, 0) : FIGURE_TOTAL, cost_column(columns)};
    if (ret->figure != FIGURE_COUNT)
        return 0;
    ret->figure = FIGURE_TOTAL;
    if (columns_find(columns, text, &event, NULL) < 0) {
        const char *dot = strrchr(text, '.');
        AUTO_FREE char *name = dot ? strndup(text, (size_t)(dot - text)) : NULL;
        ret->figure = name ? find_figure(dot + 1, FIGURE_TOTAL) : FIGURE_COUNT;
        if (ret->figure == FIGURE_COUNT || columns_find(columns, name, &event, NULL) < 0)
            return unknown_order(columns, text, error);
    }
    ret->column = columns_of_event(columns, event);
    return 0;
}

static double figure_of(const Line *line, Order order) {
    const Row *row = line->row;
    const double counts[] = {row->count.calls, row->count.errors, 0,
                             row->sum.bytes,   row->measured,     row->sum.switches};

    if (order.figure < FIGURE_TOTAL)
        return counts[order.figure];
    if (order.column == COLUMN_NONE)
        return NAN;
    const Value value = line_value(line, (unsigned)order.column);
    const Extra extra =
        line->extras ? line->extras[order.column] : (Extra){.p50 = NAN, .p99 = NAN, .max = NAN};
    const double costs[] = {value.total, value.mean, extra.p50, extra.p99, extra.max};
    const size_t index = order.figure - FIGURE_TOTAL;
    return index < ARRAY_SIZE(costs) ? costs[index] : NAN;
}

static int compare_keys(const Report *report, const Line *a, const Line *b, Key key) {
    SyscallLabel one;
    SyscallLabel other;

    if (key == KEY_SYSCALL && a->row->key.slot < SYSCALL_SLOTS)
        return strcmp(slot_name(report->spares, a->row->key.slot, &one),
                      slot_name(report->spares, b->row->key.slot, &other));
    if (key == KEY_THREAD || key == KEY_PROCESS)
        return a->pid != b->pid || key == KEY_PROCESS ? ORDER(a->pid, b->pid) : ORDER(a->tid, b->tid);
    if (key == KEY_COMM)
        return strcmp(a->comm, b->comm);
    if (key == KEY_CGROUP)
        return strcmp(a->cgroup ? a->cgroup : "", b->cgroup ? b->cgroup : "");
    return key == KEY_CPU ? ORDER(a->row->key.cpu, b->row->key.cpu) : 0;
}

static int compare_lines(const void *left, const void *right, void *userdata) {
    const Report *report = userdata;
    const Line *a = left;
    const Line *b = right;

    int order = ORDER(b->order, a->order);
    for (size_t i = 0; order == 0 && i < report->by.count; i++)
        order = compare_keys(report, a, b, report->by.items[i]);
    return order != 0 ? order : memcmp(&a->row->key, &b->row->key, sizeof(RowKey));
}

static void sort_sheet(Report *report, Sheet *sheet, Order order) {
    for (size_t i = 0; i < sheet->count; i++) {
        const double figure = figure_of(&sheet->lines[i], order);
        sheet->lines[i].order = isnan(figure) ? -INFINITY : figure;
    }
    if (sheet->count > 0)
        qsort_r(sheet->lines, sheet->count, sizeof(Line), compare_lines, report);
}

int build_order(Build *build, Error *error) {
    const Columns *columns = &build->profile->columns;
    Report *report = build->report;
    Order order;

    const int r = parse_order(columns, build->query->sort, &order, error);
    if (r < 0)
        return r;
    sort_sheet(report, &report->rows, order);
    sort_sheet(report, &report->regions, order);
    sort_sheet(report, &report->threads, (Order){FIGURE_TOTAL, cost_column(columns)});
    return 0;
}
