#include "client/diff/rule.h"

#include <math.h>
#include <string.h>

#include "lib/syscalls/syscall-set.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

/* 105 against 100 must not exceed 5% by a rounding error. */
#define LIMIT_SLACK 1e-9
/* The chance that pairs pass a figure that is over its limit. Every figure must pass, so they need not share
 * it. */
#define PASS_LEVEL 0.05

/* What a rule is about. The strings point into a copy of its text. */
typedef struct Subject {
    const char *rows; /* syscalls, a region or "scope"; NULL for all syscalls */
    const char *event;
    Quantity quantity;
} Subject;

const char *outcome_name(Outcome outcome) {
    static const char *const names[] = {
        [OUTCOME_WITHIN] = "within",
        [OUTCOME_NOISE] = "noise",
        [OUTCOME_EXCEEDED] = "exceeded",
    };
    return names[outcome];
}

void rules_done(RuleList *rules) {
    free(rules->items);
}

bool rules_have(const RuleList *rules, Outcome outcome) {
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].outcome == outcome)
            return true;
    return false;
}

static bool cut_suffix(char *text, const char *suffix) {
    if (!text_has_suffix(text, suffix))
        return false;
    text[strlen(text) - strlen(suffix)] = '\0';
    return true;
}

/* An event's name may hold '=', ':' and '.', so the reports tell where it starts. */
static int parse(const Comparison *comparison, char *text, Subject *subject, double *ret_limit,
                 Error *error) {
    char *equals = strrchr(text, '=');
    if (!equals || equals == text || text[0] == ':')
        return error_set(error, EINVAL, "usage", "write it like cpu-time=5%% or read:cycles.mean=10%%");
    *equals = '\0';
    const int r = parse_percent(equals + 1, ret_limit, error);
    if (r < 0)
        return r;

    *subject = (Subject){.event = text, .quantity = QUANTITY_TOTAL};
    if (!cut_suffix(text, ".total") && cut_suffix(text, ".mean"))
        subject->quantity = QUANTITY_MEAN;

    char *colon = strchr(text, ':');
    if (colon && report_find_event(comparison->reports[BEFORE], text) < 0 &&
        report_find_event(comparison->reports[AFTER], text) < 0) {
        *colon = '\0';
        subject->rows = text;
        subject->event = colon + 1;
    }
    if (strcmp(subject->event, "calls") == 0 && subject->quantity == QUANTITY_TOTAL) {
        subject->quantity = QUANTITY_CALLS;
        return 0;
    }
    const int known = comparison_check_event(comparison, subject->event, error);
    if (known < 0 && strcmp(subject->event, "errors") == 0 && subject->quantity == QUANTITY_TOTAL) {
        subject->quantity = QUANTITY_ERRORS;
        return 0;
    }
    return known;
}

static bool names_a_row(const Comparison *comparison, const char *name) {
    for (size_t i = 0; i < comparison->n_pairs; i++) {
        const ReportRow *keys = &comparison->pairs[i].keys;
        const char *own = keys->region ? keys->region : row_syscall(keys);
        if (own && strcmp(own, name) == 0)
            return true;
    }
    return false;
}

static bool set_has_row(const SyscallSet *set, const ReportRow *row) {
    for (Abi abi = 0; row_syscall(row) && abi < ABI_COUNT; abi++) {
        const int64_t number = syscall_number(abi, row_syscall(row));
        if (number >= 0 && syscall_set_contains(set, abi, number))
            return true;
    }
    return false;
}

/* `set` is used when `name` is NULL. Returns the number of rows added. */
static size_t select_rows(const RowList *list, const char *name, const SyscallSet *set,
                          const ReportRow **rows) {
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++) {
        const ReportRow *row = &list->items[i];
        const char *own = row->region ? row->region : row_syscall(row);
        /* A region's own row takes in those of the syscalls inside it. */
        if (row->region && row_syscall(row))
            continue;
        if (name ? own && strcmp(own, name) == 0 : set_has_row(set, row))
            rows[count++] = row;
    }
    return count;
}

static int measure_rows(const Comparison *comparison, const Subject *subject, Change *ret, Error *error) {
    CLEANUP(syscall_set_freep) SyscallSet *set = NULL;
    const char *name = names_a_row(comparison, subject->rows) ? subject->rows : NULL;

    const int r = name ? 0 : syscall_set_parse(subject->rows, NULL, &set, error);
    if (r < 0)
        return r;
    if (!name && !(comparison->keys & KEY_BIT(KEY_SYSCALL)))
        return error_set(error, ENODATA, "bad-file", "both reports must have rows by syscall for that");

    size_t room = 1;
    for (Side side = 0; side < SIDE_COUNT; side++)
        room += comparison->reports[side]->rows.count + comparison->reports[side]->regions.count;
    AUTO_FREE const ReportRow **rows = calloc(room, sizeof(const ReportRow *));
    if (!rows)
        return error_no_memory(error);

    Selection sides[SIDE_COUNT];
    const ReportRow **next = rows;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = comparison->reports[side];
        size_t count = select_rows(&report->regions, name, set, next);
        if (count == 0)
            count = select_rows(&report->rows, name, set, next);
        if (count == 0 && !name && report->syscalls)
            return error_set(error, ENODATA, "bad-file", "%s is limited to %s, and has no row for that",
                             comparison->names[side], report->syscalls);
        sides[side] = (Selection){report, next, count};
        next += count;
    }
    return change_measure(&comparison->design, sides, subject->event, subject->quantity, ret) < 0
               ? error_no_memory(error)
               : 0;
}

static int choose_parts(const Comparison *comparison, const Subject *subject, Rule *rule, Error *error) {
    const bool only_scope =
        subject->rows && strcmp(subject->rows, "scope") == 0 && !names_a_row(comparison, "scope");
    const bool is_total = subject->quantity == QUANTITY_TOTAL;

    if (only_scope && (!is_total || time_is_off_cpu(subject->event)))
        return error_set(error, EINVAL, "usage",
                         "the whole workload has only the totals of cpu-time and of counters");
    rule->parts[PART_ROWS].applies = !only_scope;
    rule->parts[PART_SCOPE].applies =
        only_scope || (!subject->rows && is_total && comparison_has_scope(comparison, subject->event));
    return 0;
}

static int measure_part(const Comparison *comparison, const Subject *subject, Part part, Change *ret,
                        Error *error) {
    int r = 0;

    if (part == PART_ROWS && subject->rows)
        r = measure_rows(comparison, subject, ret, error);
    else if ((part == PART_SCOPE
                  ? change_measure_scope(&comparison->design, comparison->reports, subject->event, ret)
                  : comparison_measure_all(comparison, subject->event, subject->quantity, ret)) < 0)
        r = error_no_memory(error);

    if (r == 0 && isnan(change_relative(ret)))
        return error_set(
            error, ENODATA, "bad-file", "%s has no such %s%s",
            comparison->names[isnan(ret->before) ? BEFORE : AFTER], quantity_name(subject->quantity),
            part == PART_SCOPE
                ? " for the whole workload. Save it with --measure all, or name syscalls in the rule"
                : ": it holds no measured call of those");
    return r;
}

static int measure(const Comparison *comparison, size_t n_rules, Rule *rule, Error *error) {
    AUTO_FREE char *text = strdup(rule->text);
    Subject subject = {0};

    int r = text ? parse(comparison, text, &subject, &rule->limit, error) : error_no_memory(error);
    if (r == 0)
        r = choose_parts(comparison, &subject, rule, error);

    const size_t n_parts = rule->parts[PART_ROWS].applies && rule->parts[PART_SCOPE].applies ? PART_COUNT : 1;
    const Gate gate = {rule->limit, ALARM_LEVEL / (double)(n_rules * n_parts), PASS_LEVEL};
    Comparison gated = *comparison;
    gated.design.gate = &gate;
    for (Part part = 0; r == 0 && part < PART_COUNT; part++)
        if (rule->parts[part].applies)
            r = measure_part(&gated, &subject, part, &rule->parts[part].change, error);
    return r;
}

static Outcome outcome_of(const Change *change, double limit) {
    if (change_relative(change) <= limit + LIMIT_SLACK)
        return OUTCOME_WITHIN;
    return change_is_untested(change) || change_is_real(change) ? OUTCOME_EXCEEDED : OUTCOME_NOISE;
}

static int judge(const RuleList *rules, Part part) {
    AUTO_FREE Change **changes = calloc(rules->count + 1, sizeof(Change *));
    size_t count = 0;

    for (size_t i = 0; changes && i < rules->count; i++)
        if (rules->items[i].parts[part].applies)
            changes[count++] = &rules->items[i].parts[part].change;
    if (!changes || changes_correct(changes, NULL, count) < 0)
        return -ENOMEM;

    for (Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        Judgement *own = &rule->parts[part];
        own->outcome = own->applies ? outcome_of(&own->change, rule->limit) : OUTCOME_WITHIN;
        rule->outcome = MAX(rule->outcome, own->outcome);
    }
    return 0;
}

static void judge_pairs(Rule *rule) {
    for (Judgement *own = rule->parts; own < rule->parts + PART_COUNT; own++) {
        const double base = fabs(own->change.before);
        const double allowed = (rule->limit + LIMIT_SLACK) * base;
        if (!own->applies)
            continue;

        own->low = own->change.low / base;
        own->high = own->change.high / base;
        own->outcome = own->change.low > allowed     ? OUTCOME_EXCEEDED
                       : own->change.high <= allowed ? OUTCOME_WITHIN
                                                     : OUTCOME_NOISE;
        rule->outcome = MAX(rule->outcome, own->outcome);
    }
}

int rules_apply(const Comparison *comparison, const StringList *texts, RuleList *rules, Error *error) {
    rules->items = calloc(texts->count + 1, sizeof(Rule));
    if (!rules->items)
        return error_no_memory(error);

    for (; rules->count < texts->count; rules->count++) {
        Rule *rule = &rules->items[rules->count];
        rule->text = texts->items[rules->count];
        rule->is_paired = comparison->design.is_paired;
        const int r = measure(comparison, texts->count, rule, error);
        if (r < 0) {
            error_prefix(error, "--fail-over %s: ", rule->text);
            return r;
        }
        if (rule->is_paired)
            judge_pairs(rule);
    }
    if (comparison->design.is_paired)
        return 0;
    return judge(rules, PART_ROWS) < 0 || judge(rules, PART_SCOPE) < 0 ? error_no_memory(error) : 0;
}
