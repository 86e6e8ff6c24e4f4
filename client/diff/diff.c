#include <string.h>

#include "client/cmd/command.h"
#include "client/diff/findings.h"
#include "client/diff/mismatch.h"
#include "client/diff/saved.h"

static int check_options(const Options *options, Error *error) {
    const StringList *files = &options->arguments;
    size_t n_piped = 0;

    for (size_t i = 0; i < files->count; i++)
        n_piped += strcmp(files->items[i], "-") == 0;
    if (n_piped > 1)
        return error_set(error, EINVAL, "usage", "only one report can come from standard input");
    if (option_given(options, OPTION_VS) && options->n_before == files->count)
        return error_set(error, EINVAL, "usage", "--vs: no report follows it");
    if (!option_given(options, OPTION_VS) && files->count != SIDE_COUNT)
        return error_set(error, EINVAL, "usage",
                         "expected two reports, BEFORE.json AFTER.json, or more with --vs between the sides");
    return findings_check_options(options, error);
}

static int run(const Options *options, Error *error) {
    CLEANUP(saved_side_done) SavedSide before = {0};
    CLEANUP(saved_side_done) SavedSide after = {0};
    CLEANUP(comparison_done) Comparison comparison = {0};
    CLEANUP(rules_done) RuleList rules = {0};
    CLEANUP(output_done) Output output = {0};
    const StringList *files = &options->arguments;
    const size_t n_before = options->n_before ?: 1;

    int r = check_options(options, error);
    if (r == 0)
        r = saved_side_load(&before, files->items, n_before, options->per, &comparison.warnings, error);
    if (r == 0)
        r = saved_side_load(&after, files->items + n_before, files->count - n_before, options->per,
                            &comparison.warnings, error);
    if (r == 0)
        r = saved_sides_describe((const SavedSide[]){before, after}, &comparison, error);
    if (r == 0)
        r = comparison_build(&comparison, &options->events, error);
    if (r == 0 && mismatches_find(&comparison, &comparison.warnings) < 0)
        r = error_no_memory(error);
    if (r == 0)
        r = rules_apply(&comparison, &options->fail_over, &rules, error);
    if (r == 0)
        r = findings_show(&comparison, &rules, options, &output, error);
    return r == 0 && rules_have(&rules, OUTCOME_EXCEEDED) ? EXIT_OVER_LIMIT : r;
}

const Command command_diff = {
    .name = "diff",
    .usage = "[OPTION...] BEFORE.json... [--vs] AFTER.json...",
    .summary = "Show what changed between saved reports",
    .details = "Save each with 'pmusys stat -r 5 -j -o FILE -- COMMAND': the runs separate change\n"
               "from noise. With several reports on a side, the spread between them is the noise.\n"
               "A rule like cpu-time=5% judges both the whole workload and the sum of its\n"
               "syscalls; scope:cpu-time=5% judges only the first. EVENT may be 'calls' or\n"
               "'errors'. A rise that may be noise is undecided, and does not fail.\n"
               "  pmusys diff old-boot*.json --vs new-boot*.json\n",
    .options = OPTIONS_FINDINGS | OPTION_BIT(OPTION_EVENTS) | OPTION_BIT(OPTION_VS),
    .run = run,
};
