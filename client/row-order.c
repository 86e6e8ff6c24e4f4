#include "client/row-order.h"

#include <math.h>
#include <string.h>

#include "lib/util/text.h"

typedef struct Order {
    const char *event; /* NULL when `member` is the row's own */
    const char *member;
    bool by_name;
} Order;

static Order order_of(const Report *report, const char *sort) {
    static const char *const of_cost[] = {"total", "mean", "p50", "p99", "max"};
    const int cost = report_cost_event(report);

    sort = sort ? sort : "total";
    for (size_t i = 0; cost >= 0 && i < ARRAY_SIZE(of_cost); i++)
        if (strcmp(sort, of_cost[i]) == 0)
            return (Order){.event = report->events[cost].name, .member = sort};
    if (report_find_event(report, sort) >= 0)
        return (Order){.event = sort, .member = "total"};
    for (size_t i = 0; i < report->n_events; i++) {
        const char *rest = text_after_prefix(sort, report->events[i].name);
        if (rest && rest[0] == '.' && !strchr(rest + 1, '.'))
            return (Order){.event = report->events[i].name, .member = rest + 1};
    }
    return (Order){.member = sort, .by_name = strcmp(sort, "name") == 0};
}

static double rank_of(const json_object *row, const Order *order) {
    const double rank = json_number(
        order->event ? json_member(json_member(row, "values"), order->event) : row, order->member);
    return isnan(rank) ? -INFINITY : rank;
}

static int compare(const void *a, const void *b, void *data) {
    static const char *const names[] = {"syscall", "abi", "comm", "cgroup", "result", "op", "fdtype"};
    const json_object *row_a = *(json_object *const *)a;
    const json_object *row_b = *(json_object *const *)b;
    const Order *order = data;

    int result = order->by_name ? 0
                                : (rank_of(row_a, order) < rank_of(row_b, order)) -
                                      (rank_of(row_a, order) > rank_of(row_b, order));
    for (size_t i = 0; result == 0 && i < ARRAY_SIZE(names); i++) {
        const char *name_a = json_text(row_a, names[i]);
        const char *name_b = json_text(row_b, names[i]);
        result = strcmp(name_a ? name_a : "", name_b ? name_b : "");
    }
    return result;
}

void rows_sort(json_object *rows, const Report *report, const char *sort) {
    Order order = order_of(report, sort);

    /* json_object_array_sort() has no way to pass the order. */
    if (json_length(rows) > 1)
        qsort_r(json_object_get_array(rows)->array, json_length(rows), sizeof(json_object *), compare,
                &order);
}
