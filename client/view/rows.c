#include "client/view/rows.h"

#include <math.h>
#include <string.h>

#include "client/output/table.h"
#include "client/view/fields.h"

/* One table, with the keys that it has columns for. */
typedef struct Listing {
    const Report *report;
    const RowList *rows;
    RowsKind kind;
    KeyList keys;
    Table table;
} Listing;

static void listing_done(Listing *listing) {
    table_done(&listing->table);
}

static bool has_command_column(const KeyList *keys, Key key) {
    const KeyMask mask = key_list_mask(keys);
    return !(mask & KEY_BIT(KEY_COMM)) &&
           (key == KEY_THREAD || (key == KEY_PROCESS && !(mask & KEY_BIT(KEY_THREAD))));
}

static void add_key_columns(Listing *listing) {
    if (listing->kind == ROWS_REGIONS)
        table_add_column(&listing->table, COLUMN_TEXT, COLUMN_KEEP, "REGION");
    for (size_t i = 0; i < listing->report->by.count; i++) {
        const Key key = listing->report->by.items[i];
        bool used = listing->kind != ROWS_REGIONS;
        for (size_t j = 0; !used && j < listing->rows->count; j++)
            used = listing->rows->items[j].keys[key].text || !isnan(listing->rows->items[j].keys[key].number);
        if (used)
            listing->keys.items[listing->keys.count++] = key;
    }

    for (size_t i = 0; i < listing->keys.count; i++) {
        const Key key = listing->keys.items[i];
        table_add_column(&listing->table, key_is_number(key) ? COLUMN_NUMBER : COLUMN_TEXT, COLUMN_KEEP, "%s",
                         key_table[key].title);
        if (key == KEY_CONTAINER && !listing->table.cells.failed)
            listing->table.columns[listing->table.n_columns - 1].keeps_ends = true;
        if (has_command_column(&listing->keys, key))
            table_add_column(&listing->table, COLUMN_TEXT, COLUMN_KEEP, "%s", key_table[KEY_COMM].title);
    }
}

static void add_keys(Listing *listing, const ReportRow *row) {
    Table *table = &listing->table;

    if (listing->kind == ROWS_REGIONS)
        table_add(table, row->region);
    for (size_t i = 0; i < listing->keys.count; i++) {
        const Key key = listing->keys.items[i];
        const char *text = row->keys[key].text;
        if (key_is_number(key) && isnan(row->keys[key].number) && (row->other || row->exited))
            table_add(table, row->other ? "(other)" : "(exited)");
        else if (key_is_number(key))
            table_add(table, cell_id(row->keys[key].number).text);
        else if (key == KEY_SYSCALL && text && row_is_foreign(listing->report, row))
            table_printf(table, "%s (%s)", text, row->abi);
        else
            table_add(table, text ? text : "-");
        if (has_command_column(&listing->keys, key))
            table_add(table, row->keys[KEY_COMM].text ? row->keys[KEY_COMM].text : "-");
    }
}

/* Leaves in `fields` those that were asked for and found no room. */
static int print_listing(Listing *listing, RowFields *fields, Output *output, Error *error) {
    Table *table = &listing->table;

    add_key_columns(listing);
    const size_t first = table->n_columns;
    for (size_t i = 0; i < fields->count; i++)
        table_add_column(table, COLUMN_NUMBER, i == 0 ? COLUMN_KEEP : fields->items[i].rank, "%s",
                         fields->items[i].title.text);
    /* An event's total and its cost a call stay in one table. */
    for (size_t i = 1; first + i < table->n_columns; i++)
        table->columns[first + i].tied =
            fields->items[i].asked && fields->items[i].event == fields->items[i - 1].event;
    for (size_t i = 0; i < listing->rows->count; i++) {
        add_keys(listing, &listing->rows->items[i]);
        for (size_t j = 0; j < fields->count; j++)
            table_add(table,
                      row_field_cell(&fields->items[j], listing->report, &listing->rows->items[i]).text);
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
        CLEANUP(listing_done) Listing listing = {.report = report, .rows = rows, .kind = kind};
        const int r = print_listing(&listing, &fields, output, error);
        if (r < 0 || fields.count == 0 || kind == ROWS_BREAKDOWN)
            return r;
        fputc('\n', output->file);
    }
}

int thread_totals_print(const Report *report, size_t count, const Options *options, Output *output,
                        Error *error) {
    CLEANUP(table_done) Table table = {0};
    const int cost = rows_cost_event(report);
    size_t events[REPORT_EVENTS_MAX];
    size_t n_events = 0;

    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "TID");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "COMMAND");
    for (size_t i = 0; i < report->n_events; i++)
        if (event_is_shown(&report->events[i], options) && !time_is_off_cpu(report->events[i].name)) {
            events[n_events++] = i;
            table_add_column(&table, COLUMN_NUMBER, (int)i == cost ? COLUMN_KEEP : 1, "%s",
                             event_title(report->events[i].name, "").text);
        }

    for (size_t i = 0; i < count; i++) {
        const ReportRow *row = &report->thread_totals.items[i];
        table_add(&table, cell_id(row->keys[KEY_THREAD].number).text);
        table_add(&table, row->keys[KEY_COMM].text);
        for (size_t j = 0; j < n_events; j++) {
            const ReportValue *value = &row->values[events[j]];
            table_add(&table, value->present
                                  ? format_amount(value->total, report->events[events[j]].is_time).text
                                  : NOT_COUNTED);
        }
    }
    return table_print(&table, output, error);
}
