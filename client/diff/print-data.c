/* The forms for scripts. A change is a fraction there: 0.05 is a rise of 5%. */
#include "client/diff/print.h"

#include <math.h>

#include "client/output/format.h"
#include "client/output/table.h"
#include "lib/report/write.h"

#define DIFF_FORMAT 1

/* Totals need more digits than jw_double() keeps. */
static void write_figure(JsonWriter *writer, const char *key, double value) {
    if (value == round(value) || fabs(value) >= 1e9)
        jw_whole(writer, key, value);
    else
        jw_double(writer, key, value);
}

static void write_change_members(JsonWriter *writer, const Change *change) {
    write_figure(writer, "before", change->before);
    write_figure(writer, "after", change->after);
    jw_double(writer, "change", change_relative(change));
    jw_double(writer, "noise", change->noise);
    jw_double(writer, "p", change->p);
    if (change_is_untested(change))
        jw_null(writer, "significant");
    else
        jw_bool(writer, "significant", change_is_real(change));
}

static void write_change(JsonWriter *writer, Quantity quantity, const Change *change) {
    jw_object_begin(writer, quantity_name(quantity));
    write_change_members(writer, change);
    jw_object_end(writer);
}

static void write_pair(JsonWriter *writer, const char *key, const Comparison *comparison, const Pair *pair) {
    jw_object_begin(writer, key);
    report_write_keys(&pair->keys, writer);
    jw_bool(writer, "changed", pair->changed);
    write_change(writer, QUANTITY_CALLS, &pair->calls);
    write_change(writer, QUANTITY_ERRORS, &pair->errors);
    jw_object_begin(writer, "values");
    for (size_t i = 0; i < comparison->n_events; i++) {
        jw_object_begin(writer, comparison->events[i]->name);
        write_change(writer, QUANTITY_MEAN, &pair->events[i].mean);
        write_change(writer, QUANTITY_TOTAL, &pair->events[i].total);
        jw_bool(writer, "near_bias", pair->events[i].mean.near_bias);
        jw_string(writer, "verdict", pair_verdict(pair, i));
        jw_object_end(writer);
    }
    jw_object_end(writer);
    jw_object_end(writer);
}

static void write_side(JsonWriter *writer, const Comparison *comparison, Side side) {
    jw_object_begin(writer, side == BEFORE ? "before" : "after");
    const Report *report = comparison->reports[side];
    const Source *source = &comparison->sources[side];
    jw_string(writer, "file", source->n_reports > 0 ? comparison->names[side] : NULL);
    jw_string(writer, "command", report->command);
    jw_uint(writer, "reports", source->n_reports);
    jw_whole(writer, "boots", source->n_boots > 0 ? (double)source->n_boots : NAN);
    jw_whole(writer, "per", report->per);
    jw_uint(writer, "runs", report_runs(report));
    jw_double(writer, "seconds", report->seconds);
    jw_object_end(writer);
}

static void write_judgement(JsonWriter *writer, const Rule *rule, Part part) {
    write_change_members(writer, &rule->parts[part].change);
    if (rule->is_paired) {
        jw_double(writer, "low", rule->parts[part].low);
        jw_double(writer, "high", rule->parts[part].high);
    }
}

static void write_rules(JsonWriter *writer, const RuleList *rules) {
    jw_array_begin(writer, "rules");
    for (const Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        jw_object_begin(writer, NULL);
        jw_string(writer, "rule", rule->text);
        jw_double(writer, "limit", rule->limit);
        const Judgement *scope = &rule->parts[PART_SCOPE];
        write_judgement(writer, rule, rule->parts[PART_ROWS].applies ? PART_ROWS : PART_SCOPE);
        jw_string(writer, "outcome", outcome_name(rule->outcome));
        if (scope->applies) {
            jw_object_begin(writer, "scope");
            write_judgement(writer, rule, PART_SCOPE);
            jw_string(writer, "outcome", outcome_name(scope->outcome));
            jw_object_end(writer);
        }
        jw_object_end(writer);
    }
    jw_array_end(writer);
}

int findings_print_json(const Findings *findings, Output *output, Error *error) {
    const Comparison *comparison = findings->comparison;
    CLEANUP(buffer_done) Buffer text = {0};
    JsonWriter writer = {.buffer = &text};

    jw_object_begin(&writer, NULL);
    jw_uint(&writer, "format", DIFF_FORMAT);
    write_side(&writer, comparison, BEFORE);
    write_side(&writer, comparison, AFTER);
    jw_bool(&writer, "noise_known",
            comparison_knows_noise(comparison) && !comparison->design.lacks_boot_noise);
    jw_bool(&writer, "paired", comparison->design.is_paired);
    jw_uint(&writer, "rows_changed", comparison->n_changed);
    jw_uint(&writer, "rows_omitted", comparison->n_pairs - findings->n_shown);
    jw_array_begin(&writer, "rows");
    for (size_t i = 0; i < findings->n_shown; i++)
        write_pair(&writer, NULL, comparison, &comparison->pairs[i]);
    jw_array_end(&writer);
    write_pair(&writer, "totals", comparison, &comparison->all);
    write_pair(&writer, "scope", comparison, &comparison->scope);
    causes_write(comparison, findings->functions, &writer);
    write_rules(&writer, findings->rules);
    jw_array_begin(&writer, "warnings");
    for (size_t i = 0; i < comparison->warnings.count; i++)
        jw_string(&writer, NULL, comparison->warnings.items[i]);
    jw_array_end(&writer);
    jw_object_end(&writer);

    if (text.failed)
        return error_no_memory(error);
    fprintf(output->file, "%s\n", text.data);
    return 0;
}

static void add_change_columns(Table *table, Quantity quantity) {
    static const char *const titles[] = {"before", "after", "change", "p"};

    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        table_add_column(table, COLUMN_NUMBER, COLUMN_KEEP, "%s_%s", quantity_name(quantity), titles[i]);
}

static void add_change_cells(Table *table, const Change *change) {
    const double figures[] = {change->before, change->after, change_relative(change), change->p};

    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        table_add(table, format_exact(figures[i]).text);
}

int findings_print_csv(const Findings *findings, Output *output, Error *error) {
    const Comparison *comparison = findings->comparison;
    CLEANUP(table_done) Table table = {0};

    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "row");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "event");
    for (Quantity quantity = QUANTITY_CALLS; quantity <= QUANTITY_TOTAL; quantity++)
        add_change_columns(&table, quantity);
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "verdict");
    add_change_columns(&table, QUANTITY_ERRORS);

    const Pair *pair;
    for (size_t i = 0; (pair = findings_pair(findings, i)); i++) {
        for (size_t event = 0; event < comparison->n_events; event++) {
            table_add(&table, pair->label);
            table_add(&table, comparison->events[event]->name);
            add_change_cells(&table, &pair->calls);
            add_change_cells(&table, &pair->events[event].mean);
            add_change_cells(&table, &pair->events[event].total);
            table_add(&table, pair_verdict(pair, event));
            add_change_cells(&table, &pair->errors);
        }
    }
    return table_print(&table, output, error);
}
