#include "daemon/history/answer/tabulate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/containers/match.h"
#include "daemon/report/filter.h"
#include "daemon/store/cgroups.h"
#include "lib/util/text.h"

/* Estimates for callers are rounded one by one, so a little is left over where nothing is missing. */
#define LEFT_OVER 0.001

static const Key key_of_field[ROW_FIELDS] = {KEY_SYSCALL, KEY_SYSCALL, KEY_RESULT,
                                             KEY_COMM,    KEY_CGROUP,  KEY_CONTAINER};

typedef struct Projection {
    const Question *question;
    KeyMask by;
    size_t n_events;
    Fit fit;
    Tabulation *table;
} Projection;

void tabulation_init(Tabulation *table, size_t n_events) {
    *table = (Tabulation){.rows.width = section_width(SECTION_SYSCALLS, n_events)};
}

void tabulation_done(Tabulation *table) {
    figures_done(&table->rows);
}

bool call_is_asked(const ReportQuery *query, const char *name, const char *abi) {
    const char *digits = text_after_prefix(name, "syscall_");

    for (size_t i = 0; query->syscalls && strcmp(name, REPORT_OTHER) != 0 && i < host_abi_count(); i++)
        if (strcmp(abi_name(host_abi(i)), abi) == 0)
            return syscall_set_contains(query->syscalls, host_abi(i),
                                        digits ? strtoimax(digits, NULL, 10)
                                               : syscall_number(host_abi(i), name));
    return !query->syscalls;
}

static bool any_matches(const StringList *wanted, const char *text,
                        bool (*matches)(const char *text, const char *wanted)) {
    for (size_t i = 0; i < wanted->count; i++)
        if (matches(text, wanted->items[i]))
            return true;
    return false;
}

static bool passes_filters(const ReportQuery *query, const char *const *fields) {
    return (query->comms.count == 0 || string_list_contains(&query->comms, fields[FIELD_COMM])) &&
           (query->cgroups.count + query->units.count + query->containers.count == 0 ||
            any_matches(&query->cgroups, fields[FIELD_CGROUP], cgroup_path_is_within) ||
            any_matches(&query->units, fields[FIELD_CGROUP], cgroup_is_in_unit) ||
            any_matches(&query->containers, fields[FIELD_CONTAINER], container_matches));
}

static void add_to(const Projection *projection, double *sum, const double *row, double sign) {
    row_figures_add(sum, row, projection->n_events, &projection->fit, sign);
}

static void add_row(const Projection *projection, const char *const *fields, bool is_other, const double *row,
                    double sign) {
    const char *key[ROW_FIELDS + 1] = {[FIELD_OTHER] = is_other ? REPORT_OTHER : ""};

    for (RowField field = 0; field < ROW_FIELDS; field++)
        key[field] = !(projection->by & KEY_BIT(key_of_field[field])) ? ""
                     : is_other && field > FIELD_ABI                  ? REPORT_OTHER
                                                                      : fields[field];
    add_to(projection, figures_at(&projection->table->rows, key, ARRAY_SIZE(key)), row, sign);
}

/* A call that has ended has succeeded, unless a row of results says otherwise. */
static void add_as_succeeded(const Projection *projection, const char **fields, const double *row) {
    const double unfinished[WIDTH_MAX] = {[ROW_CALLS] = row[ROW_UNFINISHED],
                                          [ROW_UNFINISHED] = row[ROW_UNFINISHED],
                                          [ROW_LOST] = row[ROW_LOST],
                                          [ROW_DENIED] = row[ROW_DENIED]};

    fields[FIELD_RESULT] = "ok";
    add_row(projection, fields, false, row, 1);
    add_row(projection, fields, false, unfinished, -1);
    add_row(projection, fields, true, unfinished, 1);
}

static void add_result(const Projection *projection, const char **fields, const double *row) {
    add_row(projection, fields, strcmp(fields[FIELD_RESULT], FIELD_UNKNOWN) == 0, row, 1);
    fields[FIELD_RESULT] = "ok";
    add_row(projection, fields, false, row, -1);
}

static void add_caller(const Projection *projection, const char *const *fields, const double *row) {
    const ReportQuery *query = &projection->question->query;
    const KeyMask needed = question_keys(projection->question);

    for (RowField field = FIELD_RESULT; field < ROW_FIELDS; field++)
        if ((needed & KEY_BIT(key_of_field[field])) && strcmp(fields[field], FIELD_UNKNOWN) == 0)
            return;
    add_to(projection, projection->table->unnamed, row, -1);
    if (!filter_keys(query))
        add_row(projection, fields, true, row, -1);
    if (passes_filters(query, fields))
        add_row(projection, fields, false, row, 1);
}

int tabulate(const Step *step, const Question *question, Tabulation *table) {
    const ReportQuery *query = &question->query;
    const Projection projection = {question, key_list_mask(&query->by), step->n_events,
                                   fit_alike(step->n_events), table};
    const KeyMask needed = question_keys(question) & ~KEY_BIT(KEY_SYSCALL);
    const bool of_callers = needed & ~KEY_BIT(KEY_RESULT);
    const char *fields[ROW_FIELDS];

    FOR_EACH_ENTRY(entry, &step->sections[SECTION_SYSCALLS]) {
        entry_fields(entry, fields, ROW_FIELDS);
        if (!call_is_asked(query, fields[FIELD_SYSCALL], fields[FIELD_ABI]))
            continue;
        add_to(&projection, table->all, entry->figures, 1);
        if (of_callers)
            add_to(&projection, table->unnamed, entry->figures, 1);
        if (needed == KEY_BIT(KEY_RESULT))
            add_as_succeeded(&projection, fields, entry->figures);
        else if (!filter_keys(query))
            add_row(&projection, fields, of_callers, entry->figures, 1);
    }
    FOR_EACH_ENTRY(entry, &step->sections[SECTION_CALLERS]) {
        const bool is_result = entry_fields(entry, fields, ROW_FIELDS) == SUMMARY_FIELDS;
        if (needed && is_result != of_callers &&
            call_is_asked(query, fields[FIELD_SYSCALL], fields[FIELD_ABI]))
            (is_result ? add_result(&projection, fields, entry->figures)
                       : add_caller(&projection, fields, entry->figures));
    }

    /* The syscalls' failures are exact and the results' are estimates, which leaves a difference. */
    FOR_EACH_ENTRY(entry, &table->rows)
    if (entry_fields(entry, fields, ROW_FIELDS) > 0 && strcmp(fields[FIELD_RESULT], "ok") == 0)
        entry->figures[ROW_ERRORS] = entry->figures[ROW_INTERRUPTED] = 0;
    if (!filter_keys(query))
        memcpy(table->sum, table->all, sizeof(table->sum));
    else
        FOR_EACH_ENTRY(entry, &table->rows)
    add_to(&projection, table->sum, entry->figures, 1);
    return table->rows.failed ? -ENOMEM : 0;
}

bool tabulation_shows(const Tabulation *table, const Entry *row) {
    const double *figures = row->figures;
    const double least = figures[ROW_IS_ESTIMATED] > 0 ? table->all[ROW_CALLS] * LEFT_OVER : 0;
    const char *fields[ROW_FIELDS + 1];

    entry_fields(row, fields, ARRAY_SIZE(fields));
    return figures[ROW_MEASURED] >= 1 || figures[ROW_DENIED] >= 1 ||
           figures[ROW_CALLS] >= fmax(*fields[FIELD_OTHER] && figures[ROW_UNFINISHED] < 1 ? least : 0, 1);
}

void row_take_keys(Report *report, const Entry *entry, ReportRow *row) {
    const char *fields[ROW_FIELDS + 1];

    entry_fields(entry, fields, ARRAY_SIZE(fields));
    row->has_keys = key_list_mask(&report->by);
    row->other = *fields[FIELD_OTHER];
    for (RowField field = 0; field < ROW_FIELDS; field++)
        if (row->has_keys & KEY_BIT(key_of_field[field]))
            *(field == FIELD_ABI ? &row->abi : &row->keys[key_of_field[field]].text) =
                report_keep(report, fields[field]);
}

double row_total(const double *row, size_t slot) {
    const double *event = &row[FIGURE_OF(slot, 0)];
    const double finished = finished_calls(row);
    const double valid = finished - event[EVENT_MISSING];

    return event[EVENT_MISSING] < 0.5 ? event[EVENT_TOTAL]
           : valid >= 0.5             ? event[EVENT_TOTAL] * finished / valid
                                      : NAN;
}
