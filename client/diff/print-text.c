#include "client/diff/print.h"

#include <math.h>
#include <string.h>

#include "client/output/format.h"
#include "client/output/table.h"
#include "client/view/cells.h"
#include "lib/util/text.h"

/* A rise by this much in the share of calls that fail can explain a fall in their cost. */
#define FAILING_SHARE 0.01
#define DECIMALS_MAX 7

/* To three digits, or as many more as it takes to tell it from `limit`. */
static Figure format_change_beside(double relative, double limit) {
    const double percent = fabs(relative) * 100;
    int decimals = (percent < 99.95) + (percent < 9.995);
    Figure figure = {"-"};

    if (fabs(relative) < 1e-9)
        return (Figure){"0%"};
    if (isinf(relative))
        return (Figure){"from 0"};
    while (decimals < DECIMALS_MAX && fabs(relative - limit) > 1e-9 &&
           fabs(relative - limit) * 100 < pow(10, -decimals))
        decimals++;
    if (relative >= 9.995)
        snprintf(figure.text, sizeof(figure.text), "x%.16s", format_count(relative + 1).text);
    else if (!isnan(relative))
        snprintf(figure.text, sizeof(figure.text), "%+.*f%%", decimals, relative * 100);
    return figure;
}

static Figure format_change(double relative) {
    return format_change_beside(relative, 0);
}

const Pair *findings_pair(const Findings *findings, size_t index) {
    const Comparison *comparison = findings->comparison;
    const Pair *const sums[] = {&comparison->all, &comparison->scope, NULL};
    return index < findings->n_shown ? &comparison->pairs[index] : sums[index - findings->n_shown];
}

static void describe_bounds(const Judgement *judgement, double limit, Buffer *buffer) {
    const Figure low = format_change_beside(judgement->low, limit);
    const Figure high = format_change_beside(judgement->high, limit);

    if (judgement->outcome == OUTCOME_WITHIN && isfinite(judgement->high))
        buffer_printf(buffer, " (at most %s)", high.text);
    else if (judgement->outcome == OUTCOME_EXCEEDED && isfinite(judgement->low))
        buffer_printf(buffer, " (at least %s)", low.text);
    else if (isfinite(judgement->low) && isfinite(judgement->high))
        buffer_printf(buffer, " (%s to %s)", low.text, high.text);
}

static void judgement_describe(const Rule *rule, Part part, const char *subject, Buffer *buffer) {
    static const char *const of_pairs[] = {
        [OUTCOME_WITHIN] = "is within",
        [OUTCOME_NOISE] = "may be on either side of",
        [OUTCOME_EXCEEDED] = "is over",
    };
    const Judgement *judgement = &rule->parts[part];
    const Change *change = &judgement->change;

    buffer_printf(buffer, "%s%s", subject, format_change_beside(change_relative(change), rule->limit).text);
    if (rule->is_paired)
        describe_bounds(judgement, rule->limit, buffer);
    if (rule->is_paired || judgement->outcome == OUTCOME_WITHIN)
        buffer_printf(buffer, " %s the limit", of_pairs[judgement->outcome]);
    else if (change_is_untested(change))
        buffer_printf(buffer, " is over the limit (the noise%s is unknown)",
                      change->across_boots ? " between boots" : "");
    else if (change->within_bias)
        buffer_add(buffer, " is over the limit, but the two calibrations differ by enough to explain it");
    else
        buffer_printf(buffer, " is over the limit%s (p = %.2g)",
                      judgement->outcome == OUTCOME_NOISE ? ", but may be noise" : "", change->p);
}

void rule_describe(const Rule *rule, Buffer *buffer) {
    const bool has_scope = rule->parts[PART_SCOPE].applies;

    buffer_printf(buffer, "%s: ", rule->text);
    if (has_scope)
        judgement_describe(rule, PART_SCOPE, "in the whole workload, ", buffer);
    if (rule->parts[PART_ROWS].applies)
        judgement_describe(rule, PART_ROWS, has_scope ? "; in syscalls, " : "", buffer);
}

void rule_describe_briefly(const Rule *rule, Buffer *buffer) {
    const Judgement *open =
        &rule->parts[rule->parts[PART_ROWS].outcome == OUTCOME_NOISE ? PART_ROWS : PART_SCOPE];

    text_add_inert(buffer, rule->text);
    buffer_printf(buffer, ": %s", format_change(change_relative(&open->change)).text);
    describe_bounds(open, rule->limit, buffer);
}

static bool fails_more_often(const Pair *pair) {
    return pair->errors.after / pair->calls.after - pair->errors.before / pair->calls.before >= FAILING_SHARE;
}

const char *pair_verdict(const Pair *pair, size_t event) {
    const Change *calls = &pair->calls;
    const Change *errors = &pair->errors;
    const Change *mean = &pair->events[event].mean;
    const Change *total = &pair->events[event].total;
    const bool fails = fails_more_often(pair);
    const char *cheaper = !fails ? "cheaper" : errors->after > errors->before ? "more errors" : "fewer calls";

    if (calls->before == 0 && calls->after > 0)
        return "new";
    if (calls->after == 0 && calls->before > 0)
        return "gone";
    /* More calls of a cheap kind lower the mean, and save nothing. */
    const bool is_diluted = mean->after < mean->before && total->after > total->before &&
                            change_is_real(total) && change_is_real(calls);
    if (change_is_real(mean) && !is_diluted)
        return mean->after > mean->before ? "dearer" : cheaper;
    if (change_is_real(calls) && !(fails && change_is_real(errors)))
        return calls->after > calls->before ? "more calls" : "fewer calls";
    if (change_is_real(total) && !change_is_real(calls))
        return total->after > total->before ? "dearer" : cheaper;
    if (change_is_real(errors))
        return errors->after > errors->before ? "more errors" : "fewer errors";
    if (total->before == total->after &&
        !(fabs(calls->after - calls->before) + fabs(errors->after - errors->before) > 0))
        return "same";
    return change_is_untested(total) || (mean->across_boots && change_is_untested(mean)) ? "unknown"
                                                                                         : "noise";
}

static void add_columns(Table *table, const char *first) {
    table_add_column(table, COLUMN_TEXT, COLUMN_KEEP, "%s", first);
    table_add_column(table, COLUMN_NUMBER, 4, "CALLS WERE");
    table_add_column(table, COLUMN_NUMBER, 1, "CALLS");
    table_add_column(table, COLUMN_NUMBER, 1, "CHANGE ");
    table_add_column(table, COLUMN_NUMBER, 1, "MEAN WAS");
    table_add_column(table, COLUMN_NUMBER, COLUMN_KEEP, "MEAN");
    table_add_column(table, COLUMN_NUMBER, COLUMN_KEEP, "CHANGE ");
    table_add_column(table, COLUMN_NUMBER, 2, "NOISE");
    table_add_column(table, COLUMN_NUMBER, 4, "TOTAL WAS");
    table_add_column(table, COLUMN_NUMBER, 3, "TOTAL");
    table_add_column(table, COLUMN_NUMBER, COLUMN_KEEP, "CHANGE ");
    table_add_column(table, COLUMN_TEXT, COLUMN_KEEP, "VERDICT");
}

static void add_change(Table *table, const Change *change, bool is_time) {
    const double figures[] = {change->before, change->after};

    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        table_printf(table, "%s%s", change->near_bias && !isnan(figures[i]) ? "~" : "",
                     format_precise(figures[i], is_time).text);
    table_printf(table, "%s%c", format_change(change_relative(change)).text,
                 change_is_real(change) ? '*' : ' ');
}

static void add_pair(Table *table, const Comparison *comparison, const Pair *pair, size_t event) {
    const bool is_time = comparison->events[event]->is_time;
    const EventChange *change = &pair->events[event];

    add_change(table, &pair->calls, false);
    add_change(table, &change->mean, is_time);
    table_add(table, format_share(change->mean.noise / fabs(change->mean.before)).text);
    add_change(table, &change->total, is_time);
    /* That noise could explain a change does not show that it did. */
    const char *verdict = pair_verdict(pair, event);
    table_add(table, strcmp(verdict, "dearer") == 0  ? "costlier"
                     : strcmp(verdict, "noise") == 0 ? "noise?"
                                                     : verdict);
}

static int print_event(const Findings *findings, size_t event, Output *output, Error *error) {
    const Comparison *comparison = findings->comparison;
    CLEANUP(table_done) Table table = {0};

    add_columns(&table, comparison->keys == KEY_BIT(KEY_SYSCALL) ? "SYSCALL" : "ROW");
    const Pair *pair;
    for (size_t i = 0; (pair = findings_pair(findings, i)); i++) {
        table_add(&table, pair->label);
        add_pair(&table, comparison, pair, event);
    }
    output_caption(output, "%s:", comparison->events[event]->name);
    return table_print(&table, output, error);
}

/* Than CPU time and wall time do. */
static bool says_more(const Comparison *comparison, size_t event) {
    bool changed = change_is_real(&comparison->all.events[event].mean);

    for (size_t i = 0; i < comparison->n_pairs; i++)
        changed |= change_is_real(&comparison->pairs[i].events[event].mean);
    return !event_repeats_cpu_time(comparison->events[event]) &&
           (changed || !time_is_wait(comparison->events[event]->name));
}

static int print_other_events(const Findings *findings, Output *output, Error *error) {
    const Comparison *comparison = findings->comparison;
    CLEANUP(table_done) Table table = {0};

    add_columns(&table, "EVENT");
    for (size_t event = findings->n_in_full; event < comparison->n_events; event++) {
        if (!says_more(comparison, event))
            continue;
        table_add(&table, comparison->events[event]->name);
        add_pair(&table, comparison, &comparison->all, event);
        for (const Pair *pair = comparison->pairs; pair < comparison->pairs + findings->n_shown; pair++)
            if (change_is_real(&pair->events[event].mean)) {
                table_printf(&table, "  %s", pair->label);
                add_pair(&table, comparison, pair, event);
            }
        if (comparison_has_scope(comparison, comparison->events[event]->name)) {
            table_printf(&table, "  %s", comparison->scope.label);
            add_pair(&table, comparison, &comparison->scope, event);
        }
    }
    output_caption(output, "Other events, and the rows whose mean changed (-e EVENT shows all):");
    return table_print(&table, output, error);
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void print_heading(const Comparison *comparison, Side side, Output *output) {
    const Report *report = comparison->reports[side];
    const Source *source = &comparison->sources[side];
    const char *dot = output_dot();
    CLEANUP(buffer_done) Buffer line = {0};

    buffer_add(&line, side == BEFORE ? "before: " : "after:  ");
    if (source->n_reports > 0)
        buffer_printf(&line, "%s%s", comparison->names[side], dot);
    if (report->command)
        buffer_printf(&line, "%s%s", report->command, dot);
    buffer_printf(&line, "%zu %s%s", report_runs(report), source->n_reports > 1 ? "report" : "run",
                  plural(report_runs(report)));
    if (!isnan(report->seconds))
        buffer_printf(&line, " of %s", format_span(report->seconds).text);
    if (source->n_reports > 1 && source->n_boots > 0)
        buffer_printf(&line, " from %zu boot%s", source->n_boots, plural(source->n_boots));
    if (report->per > 0)
        buffer_printf(&line, "%sper operation, of %.0f", dot, report->per);
    if (report->host.kernel)
        buffer_printf(&line, "%sLinux %s", dot, report->host.kernel);
    output_line(output, "%s", buffer_text(&line));
}

/* It also keeps a forge from trimming the indent that makes the next line code. */
static void print_title(const RuleList *rules, const Output *output) {
    fprintf(output->file, "**pmusys: %s**\n\n",
            rules_have(rules, OUTCOME_EXCEEDED) ? "a rule was broken"
            : rules_have(rules, OUTCOME_NOISE)  ? "undecided"
            : rules->count > 0                  ? "within the limits"
                                                : "before and after");
}

static void print_conclusion(const Findings *findings, Output *output) {
    static const char *const words[] = {
        [OUTCOME_WITHIN] = "ok  ", [OUTCOME_NOISE] = "undecided", [OUTCOME_EXCEEDED] = "FAIL"};
    const Comparison *comparison = findings->comparison;

    fputc('\n', output->file);
    output_line(output, "(all) is the sum of the syscalls, and (scope) is the whole workload.");
    for (const Pair *pair = comparison->pairs; pair < comparison->pairs + findings->n_shown; pair++)
        if (change_is_real(&pair->errors) || (isnan(pair->errors.p) && fails_more_often(pair)))
            output_line(output, "Errors of %s: %s before, %s after.", pair->label,
                        format_amount(pair->errors.before, false).text,
                        format_amount(pair->errors.after, false).text);
    if (findings->n_shown < comparison->n_pairs)
        output_line(output, "%zu more rows are not shown.", comparison->n_pairs - findings->n_shown);
    if (!comparison_knows_noise(comparison) && comparison->design.is_paired)
        output_line(output, "With one pair the noise is unknown, so any change may be chance.");
    else if (comparison->design.lacks_boot_noise)
        output_line(output,
                    "The noise between boots is unknown, so a change in a cost that varies may be chance.");
    else if (!comparison_knows_noise(comparison))
        output_line(output, "The noise is unknown, so any change may be chance. Save both reports with "
                            "'pmusys stat -r 5'.");
    else if (comparison->n_changed > 0)
        output_line(output, "%zu of %zu rows changed by more than the noise (*).", comparison->n_changed,
                    comparison->n_pairs);
    else if (comparison->all.changed)
        output_line(output, "No single row changed by more than the noise, but their sum did (*).");
    else
        output_line(output, "No row changed by more than the noise.");
    if (comparison->scope.changed)
        output_line(output, "The whole workload changed by more than the noise (*).");

    for (size_t i = 0; i < findings->rules->count; i++) {
        const Rule *rule = &findings->rules->items[i];
        CLEANUP(buffer_done) Buffer line = {0};
        rule_describe(rule, &line);
        output_line(output, "%s %s", words[rule->outcome], buffer_text(&line));
    }
    if (comparison->design.is_paired && rules_have(findings->rules, OUTCOME_NOISE))
        output_line(output,
                    "To decide it, raise --max-runs or the limit, or put the rule on a steadier event.");
}

int findings_print_text(const Findings *findings, Output *output, Error *error) {
    const Comparison *comparison = findings->comparison;

    if (output->format == OUTPUT_MARKDOWN)
        print_title(findings->rules, output);
    print_heading(comparison, BEFORE, output);
    print_heading(comparison, AFTER, output);
    for (size_t i = 0; i < comparison->warnings.count; i++)
        output_line(output, "Warning: %s", comparison->warnings.items[i]);

    int r = 0;
    for (size_t event = 0; r == 0 && event < findings->n_in_full; event++)
        r = print_event(findings, event, output, error);
    if (r == 0 && findings->n_in_full < comparison->n_events)
        r = print_other_events(findings, output, error);
    if (r == 0)
        r = causes_print(comparison, findings->functions, output, error);
    if (r == 0)
        print_conclusion(findings, output);
    return r;
}
