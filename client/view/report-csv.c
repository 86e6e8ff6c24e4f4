#include "client/view/report-csv.h"

#include <math.h>
#include <stddef.h>

#include "client/output/table.h"
#include "client/view/cells.h"

typedef struct Member {
    const char *name;
    size_t offset; /* of a double */
} Member;

#define ROW(member) \
    { #member, offsetof(ReportRow, member) }
#define VALUE(member) \
    { #member, offsetof(ReportValue, member) }

/* clang-format off */
static const Member counts[] = {
    ROW(calls), ROW(errors), ROW(denied), ROW(measured), ROW(lost), ROW(switches), ROW(bytes),
    {"ipc", offsetof(ReportRow, ratios[RATIO_IPC])}, {"cache-miss-rate", offsetof(ReportRow, ratios[RATIO_CACHE_MISSES])},
};
static const Member changes[] = {
    {"versus.calls", offsetof(RowVersus, calls)}, {"versus.mean", offsetof(RowVersus, mean)},
    {"versus.total", offsetof(RowVersus, total)}, {"versus.change", offsetof(RowVersus, change)},
    {"versus.change_by_cost", offsetof(RowVersus, change_by_cost)},
};
static const Member figures[] = {
    VALUE(mean), VALUE(p50), VALUE(p99), VALUE(max), VALUE(per_byte), VALUE(sampling_error),
};
/* clang-format on */

static void add_members(Table *table, const void *object, const Member *members, size_t count) {
    for (size_t i = 0; i < count; i++)
        table_add(table, format_exact(*(const double *)((const char *)object + members[i].offset)).text);
}

/* A thread is of little use without its process and name. */
static KeyList keys_of(const Report *report) {
    KeyList keys = report->by;

    FOR_EACH_KEY(key, keys_shown(key_list_mask(&report->by)))
        key_list_add(&keys, key);
    return keys;
}

static void add_header(Table *table, const Report *report, const KeyList *keys) {
    if (report->regions.present)
        table_add_column(table, COLUMN_TEXT, 0, "region");
    for (size_t i = 0; i < keys->count; i++) {
        const Key key = keys->items[i];
        table_add_column(table, key_is_number(key) ? COLUMN_NUMBER : COLUMN_TEXT, 0, "%s",
                         key_table[key].member);
        if (key == KEY_SYSCALL)
            table_add_column(table, COLUMN_TEXT, 0, "abi");
    }
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        table_add_column(table, COLUMN_NUMBER, 0, "%s", counts[i].name);
    table_add_column(table, COLUMN_NUMBER, 0, "estimated");

    for (size_t i = 0; i < report->n_events; i++) {
        const char *event = report->events[i].name;
        table_add_column(table, COLUMN_NUMBER, 0, "%s.total", event);
        for (size_t j = 0; j < ARRAY_SIZE(figures); j++)
            table_add_column(table, COLUMN_NUMBER, 0, "%s.%s", event, figures[j].name);
        table_add_column(table, COLUMN_NUMBER, 0, "%s.near_bias", event);
    }
    for (size_t i = 0; !report_counts_calls(report) && i < report->n_events; i++)
        table_add_column(table, COLUMN_NUMBER, 0, "%s.total_error", report->events[i].name);
    if (report->history.present)
        table_add_column(table, COLUMN_TEXT, 0, "peak");
    for (size_t i = 0; report->versus.kind && i < ARRAY_SIZE(changes); i++)
        table_add_column(table, COLUMN_NUMBER, 0, "%s", changes[i].name);
    if (report->versus.kind)
        table_add_column(table, COLUMN_TEXT, 0, "versus.cause");
}

static void add_row(Table *table, const Report *report, const KeyList *keys, const ReportRow *row) {
    if (report->regions.present)
        table_add(table, row->region);
    for (size_t i = 0; i < keys->count; i++) {
        const Key key = keys->items[i];
        table_add(table, key_is_number(key) ? format_exact(row->keys[key].number).text : row->keys[key].text);
        if (key == KEY_SYSCALL)
            table_add(table, row->abi);
    }
    add_members(table, row, counts, ARRAY_SIZE(counts));
    table_add(table, row->estimated ? "1" : "0");

    for (size_t i = 0; i < report->n_events; i++) {
        const ReportValue *value = &row->values[i];
        table_add(table, value->present ? format_exact(value->total).text : NOT_COUNTED);
        add_members(table, value, figures, ARRAY_SIZE(figures));
        table_add(table, format_exact(value->present ? (double)value->near_bias : NAN).text);
    }
    for (size_t i = 0; !report_counts_calls(report) && i < report->n_events; i++)
        table_add(table, format_exact(row->values[i].total_error).text);
    if (report->history.present)
        table_add(table, row->peak);
    if (report->versus.kind) {
        add_members(table, row_versus(row), changes, ARRAY_SIZE(changes));
        table_add(table, row_versus(row)->cause);
    }
}

int report_print_csv(const Report *report, bool with_window, Output *output, Error *error) {
    CLEANUP(table_done) Table table = {0};
    const KeyList keys = keys_of(report);
    const RowList *const lists[] = {&report->rows, &report->regions};

    if (with_window) {
        table_add_column(&table, COLUMN_TEXT, 0, "start");
        table_add_column(&table, COLUMN_NUMBER, 0, "seconds");
    }
    add_header(&table, report, &keys);

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++) {
            if (with_window) {
                table_add(&table, report->start);
                table_add(&table, format_exact(report->seconds).text);
            }
            add_row(&table, report, &keys, &lists[i]->items[j]);
        }
    return table_print(&table, output, error);
}
