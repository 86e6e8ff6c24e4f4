#include <string.h>

#include "client/cmd/command.h"
#include "client/diff/mismatch.h"
#include "client/diff/print.h"
#include "lib/report/read.h"

#define EXIT_OVER_LIMIT 1
#define FUNCTIONS_SHOWN 12

/* What CSV has no place for, and what a log should show when the results go to a script or a file. */
static void print_notices(const Findings *findings, const Output *output, bool redirected) {
    const StringList *warnings = &findings->comparison->warnings;

    for (size_t i = 0; output->format == OUTPUT_CSV && i < warnings->count; i++)
        notice("warning: %s", warnings->items[i]);
    for (size_t i = 0; (redirected || output->format != OUTPUT_TEXT) && i < findings->rules->count; i++) {
        CLEANUP(buffer_done) Buffer line = {0};
        rule_describe(&findings->rules->items[i], &line);
        if (findings->rules->items[i].outcome != OUTCOME_WITHIN)
            notice("%s", buffer_text(&line));
    }
}

static int print(const Comparison *comparison, const RuleList *rules, const Options *options, Error *error) {
    static int (*const printers[])(const Findings *, Output *, Error *) = {
        [OUTPUT_TEXT] = findings_print_text,
        [OUTPUT_JSON] = findings_print_json,
        [OUTPUT_CSV] = findings_print_csv,
    };
    CLEANUP(function_changes_done) FunctionChanges functions = {0};
    const Findings findings = {
        .comparison = comparison,
        .rules = rules,
        .functions = &functions,
        .n_shown = options->limit > 0 ? MIN(options->limit, comparison->n_pairs) : comparison->n_pairs,
        .n_in_full = options->events.count > 0 ? comparison->n_events : 1,
    };
    CLEANUP(output_done) Output output = {0};

    int r = option_given(options, OPTION_STACKS)
                ? function_changes_find(comparison, options->limit ?: FUNCTIONS_SHOWN, &functions, error)
                : 0;
    if (r == 0)
        r = output_open(&output, options, STDOUT_FILENO, error);
    if (r == 0)
        r = printers[output.format](&findings, &output, error);
    if (r == 0)
        r = output_flush(&output, error);
    if (r == 0)
        print_notices(&findings, &output, options->output && strcmp(options->output, "-") != 0);
    return r;
}

static int run(const Options *options, Error *error) {
    CLEANUP(report_freep) Report *before = NULL;
    CLEANUP(report_freep) Report *after = NULL;
    char *const *files = options->arguments.items;

    int r = options_expect_arguments(options, 2, 2, "two reports: BEFORE.json AFTER.json", error);
    if (r == 0)
        r = options_refuse_together(options, OPTION_STACKS, OPTION_BIT(OPTION_SEPARATOR), error);
    if (r == 0 && strcmp(files[BEFORE], "-") == 0 && strcmp(files[AFTER], "-") == 0)
        r = error_set(error, EINVAL, "usage", "only one report can come from standard input");
    if (r == 0)
        r = report_load(files[BEFORE], &before, error);
    if (r == 0)
        r = report_load(files[AFTER], &after, error);
    if (r < 0)
        return r;

    CLEANUP(comparison_done)
    Comparison comparison = {.names = {files[BEFORE], files[AFTER]}, .reports = {before, after}};
    CLEANUP(rules_done) RuleList rules = {0};
    r = comparison_build(&comparison, &options->events, error);
    if (r == 0 && mismatches_find(&comparison, &comparison.warnings) < 0)
        r = error_no_memory(error);
    if (r == 0)
        r = rules_apply(&comparison, &options->fail_over, &rules, error);
    if (r == 0)
        r = print(&comparison, &rules, options, error);
    return r == 0 && rules_exceeded(&rules) ? EXIT_OVER_LIMIT : r;
}

const Command command_diff = {
    .name = "diff",
    .usage = "[OPTION...] BEFORE.json AFTER.json",
    .summary = "Show what changed between two saved reports",
    .details = "Save each with 'pmusys stat -r 5 -j -o FILE -- COMMAND': the runs separate change\n"
               "from noise. A rule like cpu-time=5% judges both the whole workload and the sum\n"
               "of its syscalls; scope:cpu-time=5% judges only the first. EVENT may be 'calls'\n"
               "or 'errors'. A rise that may be noise is undecided, and does not fail.\n",
    .options = OPTION_BIT(OPTION_EVENTS) | OPTION_BIT(OPTION_FAIL_OVER) | OPTION_BIT(OPTION_LIMIT) |
               OPTION_BIT(OPTION_STACKS) | OPTIONS_OUTPUT,
    .run = run,
};
