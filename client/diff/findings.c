#include "client/diff/findings.h"

#include <string.h>

#include "client/diff/print.h"

#define FUNCTIONS_SHOWN 12

int findings_check_options(const Options *options, Error *error) {
    return options_refuse_together(options, OPTION_SEPARATOR, OPTIONS_STACKS, error)
               ?: options_refuse_together(options, OPTION_MARKDOWN,
                                          OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_SEPARATOR), error);
}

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

int findings_show(const Comparison *comparison, const RuleList *rules, const Options *options, Output *output,
                  Error *error) {
    static int (*const printers[])(const Findings *, Output *, Error *) = {
        [OUTPUT_TEXT] = findings_print_text,
        [OUTPUT_JSON] = findings_print_json,
        [OUTPUT_CSV] = findings_print_csv,
        [OUTPUT_MARKDOWN] = findings_print_text,
    };
    CLEANUP(function_changes_done) FunctionChanges functions = {0};
    const Findings findings = {
        .comparison = comparison,
        .rules = rules,
        .functions = &functions,
        .n_shown = options->limit > 0 ? MIN(options->limit, comparison->n_pairs) : comparison->n_pairs,
        .n_in_full = comparison->events_were_named ? comparison->n_events : 1,
    };

    int r = options->given & OPTIONS_STACKS
                ? function_changes_find(comparison, options->limit ?: FUNCTIONS_SHOWN, &functions, error)
                : 0;
    if (r == 0 && !output->file)
        r = output_open(output, options, STDOUT_FILENO, error);
    if (r == 0)
        r = printers[output->format](&findings, output, error);
    if (r == 0)
        r = output_flush(output, error);
    if (r == 0)
        print_notices(&findings, output, options->output && strcmp(options->output, "-") != 0);
    return r;
}
