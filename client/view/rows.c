#include "client/view/rows.h"

#include <math.h>
#include <string.h>

#include "client/table.h"
#include "client/view/fields.h"

/* One table, with the keys that it has columns for. */
typedef struct Sheet {
    const Report *report;
    const RowList *rows;
    RowsKind kind;
    KeyList keys;
    Table table;
} Sheet;

static void sheet_done(Sheet *sheet) {
    table_done(&sheet->table);
}

static bool has_command_column(const KeyList *keys, Key key) {
    const KeyMask mask = key_list_mask(keys);
    return !(mask & KEY_BIT(KEY_COMM)) &&
           (key == KEY_THREAD || (key == KEY_PROCESS && !(mask & KEY_BIT(KEY_THREAD))));
}

static void add_key_columns(Sheet *sheet) {
    static const char *const titles[KEY_COUNT] = {
        [KEY_SYSCALL] = "SYSCALL", [KEY_THREAD] = "TID",    [KEY_PROCESS] = "PID",
        [KEY_COMM] = "COMMAND",    [KEY_CGROUP] = "CGROUP", [KEY_CPU] = "CPU",
        [KEY_RESULT] = "RESULT",   [KEY_OP] = "OP",         [KEY_FDTYPE] = "FDTYPE",
    };

    if (sheet->kind == ROWS_REGIONS)
        table_add_column(&sheet->table, COLUMN_TEXT, COLUMN_KEEP, "REGION");
    for (size_t i = 0; i < sheet->report->by.count; i++) {
        const Key key = sheet->report->by.items[i];
        bool used = sheet->kind != ROWS_REGIONS;
        for (size_t j = 0; !used && j < sheet->rows->count; j++)
            used =
                row_key_text(&sheet->rows->items[j], key) || !isnan(row_key_id(&sheet->rows->items[j], key));
        if (used)
            sheet->keys.items[sheet->keys.count++] = key;
    }

    for (size_t i = 0; i < sheet->keys.count; i++) {
        const Key key = sheet->keys.items[i];
        table_add_column(&sheet->table, key_is_id(key) ? COLUMN_NUMBER : COLUMN_TEXT, COLUMN_KEEP, "%s",
                         titles[key]);
        if (has_command_column(&sheet->keys, key))
            table_add_column(&sheet->table, COLUMN_TEXT, COLUMN_KEEP, "%s", titles[KEY_COMM]);
    }
}

static void add_keys(Sheet *sheet, const ReportRow *row) {
    Table *table = &sheet->table;

    if (sheet->kind == ROWS_REGIONS)
        table_add(table, row->region);
    for (size_t i = 0; i < sheet->keys.count; i++) {
        const Key key = sheet->keys.items[i];
        const char *text = row_key_text(row, key);
        if (key_is_id(key) && isnan(row_key_id(row, key)) && (row->other || row->exited))
            table_add(table, row->other ? "(other)" : "(exited)");
        else if (key_is_id(key))
            table_add(table, cell_id(row_key_id(row, key)).text);
        else if (key == KEY_SYSCALL && text && row_is_foreign(sheet->report, row))
            table_printf(table, "%s (%s)", text, row->abi);
        else
            table_add(table, text ? text : "-");
        if (has_command_column(&sheet->keys, key))
            table_add(table, row->comm ? row->comm : "-");
    }
}

/* Leaves in `fields` those that were asked for and found no room. */
static int print_sheet(Sheet *sheet, RowFields *fields, Output *output, Error *error) {
    Table *table = &sheet->table;

    add_key_columns(sheet);
    const size_t first = table->n_columns;
    for (size_t i = 0; i < fields->count; i++)
        table_add_column(table, COLUMN_NUMBER, i == 0 ? COLUMN_KEEP : fields->items[i].rank, "%s",
                         fields->items[i].title.text);
    /* An event's total and its cost a call stay in one table. */
    for (size_t i = 1; first + i < table->n_columns; i++)
        table->columns[first + i].tied =
            fields->items[i].asked && fields->items[i].event == fields->items[i - 1].event;
    for (size_t i = 0; i < sheet->rows->count; i++) {
        add_keys(sheet, &sheet->rows->items[i]);
        for (size_t j = 0; j < fields->count; j++)
            table_add(table, row_field_cell(&fields->items[j], sheet->report, &sheet->rows->items[i]).text);
    }
    const int r = table_print(table, output, error);

    size_t n_left = 0;
    for (size_t i = 0; r == 0 && i < fields->count; i++)
        if (fields->items[i].asked && table->columns[first + i].dropped)
            fields->items[n_left++] = fields->items[i];
    fields->count = n_left;
    return r;
}

int rows_print(const Report *report, RowsKind kind, const Options *options, Output *output, Error *error) {
    const RowList *rows = kind == ROWS_REGIONS ? &report->regions : &report->rows;
    RowFields fields;

    row_fields_choose(report, rows, options, &fields);
    for (;;) {
        CLEANUP(sheet_done) Sheet sheet = {.report = report, .rows = rows, .kind = kind};
        const int r = print_sheet(&sheet, &fields, output, error);
        if (r < 0 || fields.count == 0 || kind == ROWS_BREAKDOWN)
            return r;
        fputc('\n', output->file);
    }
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
            table_add_column(&table, COLUMN_NUMBER, (int)i == cost ? COLUMN_KEEP : 1, "%s",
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
