/* A pair is one run of each command, in an order that a coin decides. So whatever the machine does meanwhile
 * falls on both alike, and is noise in the pairs' differences, never a trend. */
#include <string.h>
#include <sys/random.h>

#include "client/cmd/command.h"
#include "client/diff/contest.h"
#include "client/diff/findings.h"
#include "client/diff/mismatch.h"
#include "client/diff/print.h"
#include "client/output/progress.h"
#include "client/view/cells.h"
#include "lib/report/divide.h"
#include "lib/report/pool.h"
#include "lib/util/exit-status.h"

#define EXIT_UNDECIDED 2
#define MAX_RUNS_DEFAULT 200

typedef struct Compare {
    const Options *options;
    Contest contest;
    Pool pools[SIDE_COUNT];
    Comparison comparison; /* these two are of the pairs so far */
    RuleList rules;
} Compare;

static void forget_judgement(Compare *compare) {
    rules_done(&compare->rules);
    comparison_done(&compare->comparison);
    compare->rules = (RuleList){0};
    compare->comparison = (Comparison){.design.is_paired = true};
}

static void forget_pairs(Compare *compare) {
    forget_judgement(compare);
    for (Side side = 0; side < SIDE_COUNT; side++)
        pool_done(&compare->pools[side]);
}

static void compare_done(Compare *compare) {
    forget_pairs(compare);
    contest_done(&compare->contest);
}

static bool is_interrupted(const Compare *compare) {
    return session_is_interrupted(&compare->contest.session);
}

/* -e may hold "auto" or a group, so the report says what the events are called. */
static int name_events(const Report *report, const Options *options, StringList *ret) {
    for (const ReportEvent *event = report->events; event < report->events + report->n_events; event++)
        if (event->counted && event_is_named(event, options) && string_list_add(ret, event->name) < 0)
            return -ENOMEM;
    return 0;
}

static int judge(Compare *compare, Error *error) {
    const Options *options = compare->options;
    Comparison *comparison = &compare->comparison;
    CLEANUP(string_list_done) StringList events = {0};

    forget_judgement(compare);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Pool *pool = &compare->pools[side];
        const int r = pool_merge(pool, error);
        if (r < 0)
            return r;
        if (options->per > 0)
            report_divide(pool->merged, (double)options->per);
        comparison->reports[side] = pool->merged;
        comparison->names[side] = side == BEFORE ? "the old command" : "the new command";
    }
    if (name_events(comparison->reports[AFTER], options, &events) < 0)
        return error_no_memory(error);
    return comparison_build(comparison, &events, error)
               ?: rules_apply(comparison, &options->fail_over, &compare->rules, error);
}

/* A pair that a signal cuts short is dropped. */
static int run_pair(Compare *compare, Error *error) {
    CLEANUP(report_freep) Report *before = NULL;
    CLEANUP(report_freep) Report *after = NULL;
    Report **const reports[SIDE_COUNT] = {&before, &after};
    uint8_t coin = 0;

    if (getrandom(&coin, sizeof(coin), 0) < 0)
        return error_set(error, errno, "no-resources", "cannot draw a random order: %s", strerror(errno));
    for (unsigned turn = 0; turn < SIDE_COUNT; turn++) {
        const Side side = (coin + turn) % SIDE_COUNT;
        const int r = contest_run(&compare->contest, side, reports[side], error);
        if (r < 0 || is_interrupted(compare))
            return r;
    }
    return pool_add(&compare->pools[BEFORE], &before, error)
               ?: pool_add(&compare->pools[AFTER], &after, error) ?: judge(compare, error);
}

static void show_progress(const Compare *compare) {
    CLEANUP(buffer_done) Buffer state = {0};

    for (size_t i = 0; i < compare->rules.count && state.length == 0; i++)
        if (compare->rules.items[i].outcome == OUTCOME_NOISE)
            rule_describe_briefly(&compare->rules.items[i], &state);
    progress_show("pmusys: pair %zu of at most %zu. %s%sCtrl-C stops.", compare->pools[AFTER].count + 1,
                  (size_t)compare->options->max_runs, buffer_text(&state), state.length > 0 ? ". " : "");
}

static int run_pairs(Compare *compare, Error *error) {
    const Pool *pool = &compare->pools[AFTER];

    if (progress_is_visible())
        progress_show("pmusys: warming up. Ctrl-C stops.");
    /* It is judged too, so that a mistake in a rule shows before the output is written over. */
    int r = run_pair(compare, error);
    forget_pairs(compare);
    if (r == 0 && !is_interrupted(compare))
        r = output_open(&compare->contest.session.output, compare->options, STDOUT_FILENO, error);

    while (r == 0 && !is_interrupted(compare) && pool->count < compare->options->max_runs &&
           (pool->count == 0 || rules_have(&compare->rules, OUTCOME_NOISE))) {
        if (progress_is_visible())
            show_progress(compare);
        r = run_pair(compare, error);
    }
    progress_clear();
    return r;
}

/* No saved report will tell what went wrong in the runs. */
static int add_caveats(const Report *report, const Options *options, StringList *warnings) {
    for (const ReportEvent *event = report->events; event < report->events + report->n_events; event++) {
        CLEANUP(buffer_done) Buffer text = {0};
        buffer_printf(&text, "%s was not counted: %s", event->name, event->reason ?: event->status);
        if (!event->counted && event_is_named(event, options) &&
            !string_list_contains(warnings, buffer_text(&text)) &&
            string_list_add(warnings, buffer_text(&text)) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; i < report->warnings.count; i++) {
        const char *text = report->warnings.items[i];
        if (!report_repeats_reason(report, text) && !string_list_contains(warnings, text) &&
            string_list_add(warnings, text) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int conclude(Compare *compare, Error *error) {
    Comparison *comparison = &compare->comparison;

    if (compare->pools[AFTER].count == 0) {
        notice("stopped before the first pair had ended");
        return EXIT_SIGNAL_BASE + compare->contest.session.signals.received;
    }
    if (mismatches_find(comparison, &comparison->warnings) < 0 ||
        add_caveats(comparison->reports[BEFORE], compare->options, &comparison->warnings) < 0 ||
        add_caveats(comparison->reports[AFTER], compare->options, &comparison->warnings) < 0)
        return error_no_memory(error);

    const int r =
        findings_show(comparison, &compare->rules, compare->options, &compare->contest.session.output, error);
    if (r < 0)
        return r;
    if (rules_have(&compare->rules, OUTCOME_EXCEEDED))
        return EXIT_OVER_LIMIT;
    return rules_have(&compare->rules, OUTCOME_NOISE) ? EXIT_UNDECIDED : 0;
}

static int run(const Options *given, Error *error) {
    static char *default_rules[] = {"cpu-time=5%"};
    Options options = session_options_for_reports(given);
    options.max_runs = given->max_runs ?: MAX_RUNS_DEFAULT;
    if (options.fail_over.count == 0)
        options.fail_over = (StringList){default_rules, ARRAY_SIZE(default_rules)};

    CLEANUP(compare_done) Compare compare = {.options = &options, .contest = CONTEST_INIT};
    int r = findings_check_options(&options, error);
    if (r == 0)
        r = contest_open(&compare.contest, &options, error);
    if (r == 0)
        r = run_pairs(&compare, error);
    return r < 0 ? r : conclude(&compare, error);
}

const Command command_compare = {
    .name = "compare",
    .usage = "[OPTION...] [SYSCALL...] -- OLD... ::: NEW...",
    .summary = "Run two commands in turns, and judge what changed",
    .details = "After a warm-up, it runs pairs in random order until each rule of --fail-over is\n"
               "decided. The default rule is cpu-time=5%. The commands' output is discarded.\n"
               "It exits with 0 within the limits, 1 if a rule was broken, 2 if one is\n"
               "undecided, and 125 if a command failed.\n"
               "  pmusys compare -- ./old input ::: ./new input\n"
               "  pmusys compare read -g --fail-over read:instructions.mean=1% -- ./old ::: ./new\n",
    .options = OPTIONS_FINDINGS | OPTIONS_SCOPE | OPTION_BIT(OPTION_MEASURE) | OPTION_BIT(OPTION_MAX_RUNS) |
               OPTION_BIT(OPTION_PREPARE) | OPTION_BIT(OPTION_DELAY) | OPTION_BIT(OPTION_REGIONS) |
               OPTION_BIT(OPTION_BY) | OPTION_BIT(OPTION_STACK_EVENT) | OPTION_BIT(OPTION_FREQUENCY) |
               OPTION_BIT(OPTION_SOCKET),
    .takes_command = true,
    .run = run,
};
