#include "lib/report/sort.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "lib/util/job.h"
#include "lib/util/nearest.h"

#define COMPARISONS_AT_ONCE 1024

typedef struct Figure {
    const char *name;
    size_t offset;
    enum {
        OF_NOTHING,
        OF_ROW,
        OF_VALUE
    } of;
} Figure;

/* clang-format off */
#define ROW(field) {#field, offsetof(ReportRow, field), OF_ROW}
#define VALUE(field) {#field, offsetof(ReportValue, field), OF_VALUE}
static const Figure figures[] = {
    VALUE(total), VALUE(mean), VALUE(p50), VALUE(p99), VALUE(max),
    ROW(calls), ROW(errors), ROW(bytes), ROW(measured), ROW(switches), {"name", 0, OF_NOTHING},
};
/* clang-format on */

typedef struct Order {
    const Report *report;
    const Figure *figure;
    int event;
    unsigned comparisons;
} Order;

static const Figure *find_figure(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        if (strcmp(figures[i].name, name) == 0)
            return &figures[i];
    return NULL;
}

static int parse_order(const char *text, Order *order, Error *error) {
    const Report *report = order->report;
    const char *dot = strrchr(text, '.');
    AUTO_FREE char *name = dot ? strndup(text, (size_t)(dot - text)) : NULL;

    if (find_figure(text)) {
        order->figure = find_figure(text);
        return 0;
    }
    order->event = report_find_event(report, text);
    if (order->event < 0 && name) {
        order->event = report_find_event(report, name);
        order->figure = find_figure(dot + 1);
    }
    if (order->event >= 0 && order->figure && order->figure->of == OF_VALUE)
        return 0;

    Nearest nearest = nearest_start(text);
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        nearest_offer(&nearest, figures[i].name);
    for (size_t i = 0; i < report->n_events; i++)
        nearest_offer(&nearest, report->events[i].name);
    return error_set(
        error, EINVAL, "bad-parameter",
        "cannot sort by '%.100s'%s; use calls, errors, name, bytes, measured, switches, or one of "
        "the profile's events with .total, .mean, .p50, .p99 or .max",
        text, nearest_hint(&nearest));
}

static double rank_of(const ReportRow *row, const Order *order) {
    if (order->figure->of == OF_NOTHING || (order->figure->of == OF_VALUE && order->event < 0))
        return 0;
    const char *object =
        order->figure->of == OF_ROW ? (const char *)row : (const char *)&row->values[order->event];
    return fmax(*(const double *)(object + order->figure->offset), -INFINITY);
}

static int compare_texts(const char *a, const char *b) {
    return a && b ? strcmp(a, b) : ORDER(!b, !a);
}

static int compare_key(const ReportRow *a, const ReportRow *b, Key key) {
    return key_is_number(key) ? ORDER(fmax(a->keys[key].number, -1), fmax(b->keys[key].number, -1))
                              : compare_texts(a->keys[key].text, b->keys[key].text);
}

int row_compare_keys(const ReportRow *a, const ReportRow *b) {
    int order = compare_texts(a->region, b->region);
    for (Key key = 0; order == 0 && key < KEY_COUNT; key++)
        order = compare_key(a, b, key);
    if (order == 0)
        order = compare_texts(b->abi, a->abi); /* which puts x86_64 before x32 and i386 */
    return order != 0 ? order : ORDER(a->other, b->other);
}

static int compare_rows(const void *a, const void *b, void *userdata) {
    Order *order = userdata;
    if (++order->comparisons % COMPARISONS_AT_ONCE == 0)
        job_yield();

    const double ranks[] = {rank_of(a, order), rank_of(b, order)};

    int result = ORDER(ranks[1], ranks[0]);
    for (size_t i = 0; result == 0 && i < order->report->by.count; i++)
        result = compare_key(a, b, order->report->by.items[i]);
    return result != 0 ? result : row_compare_keys(a, b);
}

static void sort_rows(const RowList *rows, Order order) {
    if (rows->count > 1)
        qsort_r(rows->items, rows->count, sizeof(ReportRow), compare_rows, &order);
}

int report_sort(Report *report, const char *text, Error *error) {
    const Order by_cost = {report, &figures[0], report_cost_event(report), 0};
    Order order = by_cost;

    const int r = text ? parse_order(text, &order, error) : 0;
    if (r < 0)
        return r;
    sort_rows(&report->rows, order);
    sort_rows(&report->regions, order);
    sort_rows(&report->thread_totals, by_cost);
    return 0;
}

void report_limit(Report *report, size_t limit) {
    if (limit > 0 && report->rows.count > limit) {
        report->rows_omitted = (double)(report->rows.count - limit);
        report->rows.count = limit;
    }
}

static int compare_errnos(const void *a, const void *b) {
    return ORDER(((const ReportErrno *)b)->calls, ((const ReportErrno *)a)->calls);
}

void row_sort_errnos(ReportRow *row) {
    if (row->n_errnos > 1)
        qsort(row->errnos, row->n_errnos, sizeof(ReportErrno), compare_errnos);
}
