/* Usage is the difference between two running totals. The daemon folds what has exited into rows with no
 * PID, which then jump by all that was ever used. So rows with no name, and those that have vanished since
 * the earlier report, are taken together as one rest, in which the two cancel out. */
#include "client/top/usage.h"

#include <math.h>
#include <string.h>

typedef struct Term {
    char *identity; /* empty for the rest */
    const ReportRow *row;
    bool later;
} Term;

typedef struct TermList {
    Term *items;
    size_t count;
} TermList;

static void term_list_done(TermList *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].identity);
    free(list->items);
}

static void usage_done(Usage *usage) {
    free(usage->identity);
    free(usage->name);
    free(usage->totals);
}

void usage_list_done(UsageList *list) {
    for (size_t i = 0; i < list->count; i++)
        usage_done(&list->items[i]);
    free(list->items);
    usage_done(&list->sum);
    *list = (UsageList){0};
}

static double id_of(const ReportRow *row, Key key) {
    return row->keys[key].number;
}

static const char *text_of(const ReportRow *row, Key key) {
    return row->keys[key_is_number(key) ? KEY_COMM : key].text;
}

/* A process stays the same one when it takes another name. */
static char *identity_of(const ReportRow *row, Key key) {
    Buffer identity = {0};

    buffer_add(&identity, "");
    if (!row->other && !isnan(id_of(row, key)))
        buffer_printf(&identity, "%.0f", id_of(row, key));
    else if (!row->other && !key_is_number(key) && text_of(row, key))
        buffer_printf(&identity, "%s:%s", row->abi ? row->abi : "", text_of(row, key));
    return buffer_take(&identity);
}

static char *name_of(const Report *report, const ReportRow *row, Key key) {
    Buffer name = {0};

    if (!row)
        return strdup(key_is_number(key) ? "(exited or other)" : "(other)");
    buffer_add(&name, text_of(row, key) ? text_of(row, key) : "-");
    if (row_is_foreign(report, row))
        buffer_printf(&name, " (%s)", row->abi);
    return buffer_take(&name);
}

static int add_terms(TermList *list, const Report *report, bool later, Key key) {
    for (size_t i = 0; report && i < report->rows.count; i++) {
        const ReportRow *row = &report->rows.items[i];
        list->items[list->count] = (Term){identity_of(row, key), row, later};
        if (!list->items[list->count++].identity)
            return -ENOMEM;
    }
    return 0;
}

/* Of equal identities, the later report's come first. */
static int term_compare(const void *a, const void *b) {
    const Term *first = a;
    const Term *second = b;
    const int order = strcmp(first->identity, second->identity);
    return order != 0 ? order : second->later - first->later;
}

static void usage_add_row(Usage *usage, const Term *term, size_t n_events) {
    const ReportRow *row = term->row;
    const double sign = term->later ? 1 : -1;
    const double finished = row->calls - row->in_flight - row->lost;

    usage->calls += sign * row->calls;
    usage->finished += sign * finished;
    usage->measured += sign * row->measured;
    usage->errors += sign * row->errors;
    usage->switches += isnan(row->switches) ? 0 : sign * row->switches;
    if (!isnan(row->bytes))
        usage->bytes = (isnan(usage->bytes) ? 0 : usage->bytes) + sign * row->bytes;
    /* Where no call has ended, nothing has been spent yet. */
    for (size_t i = 0; i < n_events; i++)
        if (finished > 0 || row->values[i].present)
            usage->totals[i] += sign * row->values[i].total;
}

/* Estimates can fall a little from one report to the next. */
static void usage_settle(Usage *usage, const Report *report) {
    double *const figures[] = {&usage->calls, &usage->finished, &usage->errors, &usage->bytes,
                               &usage->switches};

    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        if (*figures[i] < 0)
            *figures[i] = 0;
    for (size_t i = 0; i < report->n_events; i++)
        if (!report->events[i].counted)
            usage->totals[i] = NAN;
        else if (usage->totals[i] < 0 || (usage->calls == 0 && usage->finished == 0))
            usage->totals[i] = 0;
}

static int usage_start(Usage *usage, const Report *report, const Term *term, Key key) {
    const ReportRow *row = term ? term->row : NULL;

    *usage = (Usage){
        .row = row,
        .identity = strdup(term ? term->identity : ""),
        .name = name_of(report, row, key),
        .id = row ? id_of(row, key) : NAN,
        .bytes = NAN,
        .totals = calloc(report->n_events, sizeof(double)),
    };
    return usage->identity && usage->name && usage->totals ? 0 : -ENOMEM;
}

/* An idle syscall or cgroup keeps its line, but there is no end to idle processes. */
static void settle_and_sum(UsageList *list, const Report *report, Key key, const char *kept) {
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++) {
        Usage *usage = &list->items[i];
        /* Estimates are scaled to add up to exact counts, so they drift even where nothing happens. */
        if (key != KEY_SYSCALL && usage->measured == 0 && (!usage->row || usage->row->estimated)) {
            usage->calls = usage->finished = usage->errors = usage->switches = 0;
            usage->bytes = isnan(usage->bytes) ? NAN : 0;
        }
        usage_settle(usage, report);
        const bool stays = (usage->row && isnan(usage->id)) || (kept && strcmp(usage->identity, kept) == 0);
        if (usage->calls == 0 && usage->finished == 0 && !stays) {
            usage_done(usage);
            continue;
        }

        list->sum.calls += usage->calls;
        list->sum.finished += usage->finished;
        list->sum.errors += usage->errors;
        for (size_t event = 0; event < report->n_events; event++)
            list->sum.totals[event] += isnan(usage->totals[event]) ? 0 : usage->totals[event];
        list->items[count++] = *usage;
    }
    list->count = count;
    usage_settle(&list->sum, report);
}

int usage_list_build(const Report *earlier, const Report *later, Key key, const char *kept, UsageList *list) {
    const size_t n_terms = later->rows.count + (earlier ? earlier->rows.count : 0);
    CLEANUP(term_list_done) TermList terms = {.items = calloc(n_terms + 1, sizeof(Term))};

    *list = (UsageList){
        .items = calloc(later->rows.count + 1, sizeof(Usage)),
        .seconds = later->seconds - (earlier ? earlier->seconds : 0),
    };
    if (!terms.items || !list->items || add_terms(&terms, earlier, false, key) < 0 ||
        add_terms(&terms, later, true, key) < 0 || usage_start(&list->sum, later, NULL, key) < 0 ||
        usage_start(&list->items[list->count++], later, NULL, key) < 0)
        return -ENOMEM;
    qsort(terms.items, terms.count, sizeof(Term), term_compare);

    Usage *const rest = &list->items[0];
    Usage *usage = rest;
    for (const Term *term = terms.items; term < terms.items + terms.count; term++) {
        if (strcmp(term->identity, usage->identity) != 0) {
            usage = term->later && *term->identity ? &list->items[list->count++] : rest;
            if (usage != rest && usage_start(usage, later, term, key) < 0)
                return -ENOMEM;
        }
        /* Of a reused PID's rows, the live one gives the name. */
        if (usage != rest && term->later && usage->row->exited && !term->row->exited) {
            free(usage->name);
            usage->row = term->row;
            usage->name = name_of(later, term->row, key);
            if (!usage->name)
                return -ENOMEM;
        }
        usage_add_row(usage, term, later->n_events);
    }
    settle_and_sum(list, later, key, kept);
    return 0;
}
