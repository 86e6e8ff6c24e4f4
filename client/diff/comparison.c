/* Rows are paired by the keys that both reports have. PIDs and TIDs differ from run to run, so threads and
 * processes go by their command name; rows that then have the same keys are added up. */
#include "client/diff/comparison.h"

#include <math.h>
#include <string.h>

#include "lib/report/sort.h"
#include "lib/util/nearest.h"

typedef struct Entry {
    ReportRow keys;
    Side side;
    const ReportRow *row;
} Entry;

typedef struct EntryList {
    Entry *items;
    size_t count;
} EntryList;

static void entry_list_done(EntryList *list) {
    free(list->items);
}

static void pair_done(Pair *pair) {
    free(pair->label);
    free(pair->events);
}

void comparison_done(Comparison *comparison) {
    for (size_t i = 0; i < comparison->n_pairs; i++)
        pair_done(&comparison->pairs[i]);
    free(comparison->pairs);
    pair_done(&comparison->all);
    pair_done(&comparison->scope);
    string_list_done(&comparison->warnings);
}

bool comparison_knows_noise(const Comparison *comparison) {
    return report_runs(comparison->reports[BEFORE]) > 1 && report_runs(comparison->reports[AFTER]) > 1;
}

bool comparison_has_scope(const Comparison *comparison, const char *event) {
    return !time_is_off_cpu(event) && comparison->reports[BEFORE]->has_scope_totals &&
           comparison->reports[AFTER]->has_scope_totals;
}

int comparison_check_event(const Comparison *comparison, const char *event, Error *error) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = comparison->reports[side];
        const int index = report_find_event(report, event);
        if (index < 0) {
            Nearest nearest = nearest_start(event);
            for (size_t i = 0; i < report->n_events; i++)
                nearest_offer(&nearest, report->events[i].name);
            return error_set(error, EINVAL, "unknown-event", "%s has no event '%s'%s",
                             comparison->names[side], event, nearest_hint(&nearest));
        }

        const ReportEvent *found = &report->events[index];
        if (!found->counted)
            return error_set(error, ENODATA, "bad-file", "%s was not counted in %s: %s", event,
                             comparison->names[side], found->reason ? found->reason : found->status);
    }
    return 0;
}

static void add_event(Comparison *comparison, const char *name) {
    const Report *after = comparison->reports[AFTER];
    const ReportEvent *event = &after->events[report_find_event(after, name)];

    for (size_t i = 0; i < comparison->n_events; i++)
        if (comparison->events[i] == event)
            return;
    comparison->events[comparison->n_events++] = event;
}

/* The commas between two slashes belong to a PMU's terms. */
static size_t event_length(const char *text) {
    size_t length = 0;
    for (bool inside = false; text[length] && (inside || text[length] != ','); length++)
        inside ^= text[length] == '/';
    return length;
}

static int add_typed_events(Comparison *comparison, const char *list, Error *error) {
    while (*list) {
        AUTO_FREE char *name = strndup(list, event_length(list));
        const int r = name ? comparison_check_event(comparison, name, error) : error_no_memory(error);
        if (r < 0)
            return r;
        add_event(comparison, name);
        list += strlen(name);
        list += *list == ',';
    }
    return 0;
}

static int choose_events(Comparison *comparison, const StringList *typed, Error *error) {
    static const char *const costs[] = {"cycles", "cpu-time"};
    const Report *after = comparison->reports[AFTER];

    for (size_t i = 0; i < typed->count; i++) {
        const int r = add_typed_events(comparison, typed->items[i], error);
        if (r < 0)
            return r;
    }
    comparison->events_were_named = comparison->n_events > 0;
    if (comparison->events_were_named)
        return 0;

    for (size_t i = 0; comparison->n_events == 0 && i < ARRAY_SIZE(costs); i++)
        if (comparison_check_event(comparison, costs[i], NULL) == 0)
            add_event(comparison, costs[i]);
    for (size_t i = 0; i < after->n_events; i++)
        if (comparison_check_event(comparison, after->events[i].name, NULL) == 0)
            add_event(comparison, after->events[i].name);
    if (comparison->n_events == 0)
        return error_set(error, ENODATA, "bad-file", "no event was counted in both %s and %s",
                         comparison->names[BEFORE], comparison->names[AFTER]);
    return 0;
}

static KeyMask lasting_keys(const Report *report) {
    const KeyMask passing = keys_with(KEY_IS_TASK_ID);
    const KeyMask keys = key_list_mask(&report->by);
    return keys & passing ? (keys & ~passing) | KEY_BIT(KEY_COMM) : keys;
}

static ReportRow keys_of(const Comparison *comparison, Side side, const ReportRow *row) {
    const KeyMask keys = comparison->keys | (row->region ? KEY_BIT(KEY_SYSCALL) : 0);
    ReportRow ret = {.region = row->region};

    for (Key key = 0; key < KEY_COUNT; key++) {
        ret.keys[key] = keys & KEY_BIT(key) ? row->keys[key] : (KeyValue){NULL, NAN};
        ret.has_keys |= ret.keys[key].text || !isnan(ret.keys[key].number) ? KEY_BIT(key) : 0;
    }
    ret.abi = row_syscall(&ret) && row_is_foreign(comparison->reports[side], row) ? row->abi : NULL;
    return ret;
}

static int add_entries(const Comparison *comparison, Side side, const RowList *rows, EntryList *list) {
    Entry *items = reallocarray(list->items, list->count + rows->count + 1, sizeof(*items));
    if (!items)
        return -ENOMEM;
    list->items = items;

    for (const ReportRow *row = rows->items; row < rows->items + rows->count; row++)
        if (comparison->keys != 0 || row->region)
            items[list->count++] = (Entry){keys_of(comparison, side, row), side, row};
    return 0;
}

static int entry_compare(const void *a, const void *b) {
    const Entry *first = a;
    const Entry *second = b;
    const int order = row_compare_keys(&first->keys, &second->keys);
    return order != 0 ? order : (int)first->side - (int)second->side;
}

static bool has_usable_totals(const Report *report) {
    bool has_runs = report_runs(report) == 1;
    for (size_t i = 0; report->has_totals && i < report->n_events; i++)
        has_runs |= report->totals.values[i].run_means.count > 0;
    return report->has_totals && has_runs;
}

int comparison_measure_all(const Comparison *comparison, const char *event, Quantity quantity, Change *ret) {
    const size_t most = MAX(comparison->reports[BEFORE]->rows.count, comparison->reports[AFTER]->rows.count);
    AUTO_FREE const ReportRow **rows = calloc(SIDE_COUNT * (most + 1), sizeof(const ReportRow *));
    if (!rows)
        return -ENOMEM;

    Selection sides[SIDE_COUNT];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = comparison->reports[side];
        const ReportRow **own = rows + side * (most + 1);
        const bool has_sum = has_usable_totals(report);

        sides[side] = (Selection){report, own, has_sum ? 1 : report->rows.count};
        for (size_t i = 0; i < sides[side].count; i++)
            own[i] = has_sum ? &report->totals : &report->rows.items[i];
    }
    return change_measure(&comparison->design, sides, event, quantity, ret);
}

/* Without `sides` it measures all syscalls. */
static int measure(const Comparison *comparison, const Selection *sides, const char *event, Quantity quantity,
                   Change *ret) {
    return sides ? change_measure(&comparison->design, sides, event, quantity, ret)
                 : comparison_measure_all(comparison, event, quantity, ret);
}

static int pair_measure(const Comparison *comparison, const Selection *sides, Pair *pair) {
    pair->events = calloc(comparison->n_events, sizeof(*pair->events));
    if (!pair->events || !pair->label)
        return -ENOMEM;

    int r = measure(comparison, sides, NULL, QUANTITY_CALLS, &pair->calls);
    if (r == 0)
        r = measure(comparison, sides, NULL, QUANTITY_ERRORS, &pair->errors);
    for (size_t i = 0; r == 0 && i < comparison->n_events; i++) {
        const char *event = comparison->events[i]->name;
        r = measure(comparison, sides, event, QUANTITY_MEAN, &pair->events[i].mean);
        if (r == 0)
            r = measure(comparison, sides, event, QUANTITY_TOTAL, &pair->events[i].total);
    }
    pair->weight = fmax(0, fabs(pair->events[0].total.after - pair->events[0].total.before));
    return r;
}

static int scope_measure(Comparison *comparison) {
    const Change none = {.before = NAN, .after = NAN, .noise = NAN, .p = NAN};
    Pair *pair = &comparison->scope;

    *pair = (Pair){.label = strdup("(scope)"),
                   .calls = none,
                   .errors = none,
                   .events = calloc(comparison->n_events, sizeof(*pair->events))};
    if (!pair->events || !pair->label)
        return -ENOMEM;
    for (size_t i = 0; i < comparison->n_events; i++) {
        pair->events[i].mean = none;
        const char *event = comparison->events[i]->name;
        if (change_measure_scope(&comparison->design, comparison->reports, event, &pair->events[i].total) < 0)
            return -ENOMEM;
        pair->changed |= change_is_real(&pair->events[i].total);
    }
    return 0;
}

static int pair_entries(Comparison *comparison, const EntryList *entries) {
    AUTO_FREE const ReportRow **rows = calloc(entries->count + 1, sizeof(const ReportRow *));
    comparison->pairs = calloc(entries->count + 1, sizeof(Pair));
    if (!rows || !comparison->pairs)
        return -ENOMEM;

    for (size_t next = 0; next < entries->count;) {
        const Entry *first = &entries->items[next];
        Selection sides[SIDE_COUNT];
        for (Side side = 0; side < SIDE_COUNT; side++) {
            const Entry like = {.keys = first->keys, .side = side};
            sides[side] = (Selection){.report = comparison->reports[side], .rows = rows + next};
            for (; next < entries->count && entry_compare(&entries->items[next], &like) == 0; next++) {
                rows[next] = entries->items[next].row;
                sides[side].count++;
            }
        }

        Pair *pair = &comparison->pairs[comparison->n_pairs++];
        Buffer label = {0};
        pair->keys = first->keys;
        row_label(comparison->reports[first->side], &pair->keys, &label);
        pair->label = buffer_take(&label);
        const int r = pair_measure(comparison, sides, pair);
        if (r < 0)
            return r;
    }
    return 0;
}

/* The errors and the calls come first; then each event's mean and total. */
static Change *pair_column(Pair *pair, size_t column) {
    if (column < 2)
        return column % 2 ? &pair->calls : &pair->errors;
    EventChange *event = &pair->events[column / 2 - 1];
    return column % 2 ? &event->total : &event->mean;
}

static int pair_compare(const void *a, const void *b) {
    const Pair *first = a;
    const Pair *second = b;

    if (first->changed != second->changed)
        return first->changed ? -1 : 1;
    if (first->weight != second->weight)
        return first->weight > second->weight ? -1 : 1;
    return strcmp(first->label, second->label);
}

static int judge(Comparison *comparison) {
    const size_t count = comparison->n_pairs;
    AUTO_FREE Change **changes = calloc(count + 1, sizeof(Change *));
    AUTO_FREE double *sizes = calloc(count + 1, sizeof(double));
    if (!changes || !sizes)
        return -ENOMEM;

    for (size_t column = 0; column < 2 + 2 * comparison->n_events; column++) {
        for (size_t i = 0; i < count; i++) {
            /* A mean is as large as its total, and errors as their calls. */
            const Change *size = pair_column(&comparison->pairs[i], column | 1);
            changes[i] = pair_column(&comparison->pairs[i], column);
            sizes[i] = size->before + size->after;
        }
        if (changes_correct(changes, sizes, count) < 0)
            return -ENOMEM;
        for (size_t i = 0; i < count; i++)
            comparison->pairs[i].changed |= change_is_real(changes[i]);
        comparison->all.changed |= change_is_real(pair_column(&comparison->all, column));
    }

    for (size_t i = 0; i < count; i++)
        comparison->n_changed += comparison->pairs[i].changed;
    qsort(comparison->pairs, count, sizeof(Pair), pair_compare);
    return 0;
}

int comparison_build(Comparison *comparison, const StringList *events, Error *error) {
    CLEANUP(entry_list_done) EntryList entries = {0};

    const int r = choose_events(comparison, events, error);
    if (r < 0)
        return r;

    comparison->keys = lasting_keys(comparison->reports[BEFORE]) & lasting_keys(comparison->reports[AFTER]);
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (add_entries(comparison, side, &comparison->reports[side]->rows, &entries) < 0 ||
            add_entries(comparison, side, &comparison->reports[side]->regions, &entries) < 0)
            return error_no_memory(error);
    qsort(entries.items, entries.count, sizeof(Entry), entry_compare);

    comparison->all = (Pair){.label = strdup("(all)")};
    if (pair_entries(comparison, &entries) < 0 || pair_measure(comparison, NULL, &comparison->all) < 0 ||
        scope_measure(comparison) < 0 || judge(comparison) < 0)
        return error_no_memory(error);
    return 0;
}
