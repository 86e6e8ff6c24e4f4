#pragma once

#include "lib/report/keys.h"
#include "lib/util/buffer.h"
#include "lib/util/list.h"

/* An option means the same in every command that takes it. The order is that of --help. */
typedef enum OptionId {
    OPTION_EVENTS,
    OPTION_EXCLUDE,
    OPTION_PIDS,
    OPTION_TIDS,
    OPTION_CGROUPS,
    OPTION_UNITS,
    OPTION_CONTAINERS,
    OPTION_COMMS,
    OPTION_CPUS,
    OPTION_ALL,
    OPTION_PROFILE,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_VERSUS,
    OPTION_MEASURE,
    OPTION_REPEAT,
    OPTION_MAX_RUNS,
    OPTION_PREPARE,
    OPTION_DELAY,
    OPTION_DURATION,
    OPTION_REGIONS,
    OPTION_STRICT,
    OPTION_OVER,
    OPTION_QUANTA,
    OPTION_EVERY,
    OPTION_CROSSINGS,
    OPTION_VS,
    OPTION_FAIL_OVER,
    OPTION_DELETE,
    OPTION_VERIFY,
    OPTION_BY,
    OPTION_PER_THREAD,
    OPTION_PER,
    OPTION_SORT,
    OPTION_LIMIT,
    OPTION_HIST,
    OPTION_STACKS,
    OPTION_STACK_EVENT,
    OPTION_FREQUENCY,
    OPTION_FOLDED,
    OPTION_FLAMEGRAPH,
    OPTION_PPROF,
    OPTION_INTERVAL,
    OPTION_INTERVAL_COUNT,
    OPTION_JSON,
    OPTION_SEPARATOR,
    OPTION_MARKDOWN,
    OPTION_OUTPUT,
    OPTION_SOCKET,
    OPTION_HELP,
    OPTION_COUNT,
} OptionId;

typedef uint64_t OptionMask;
#define OPTION_BIT(id) ((OptionMask)1 << (id))

#define OPTIONS_TARGET                                                                     \
    (OPTION_BIT(OPTION_PIDS) | OPTION_BIT(OPTION_TIDS) | OPTION_BIT(OPTION_CGROUPS) |      \
     OPTION_BIT(OPTION_UNITS) | OPTION_BIT(OPTION_CONTAINERS) | OPTION_BIT(OPTION_COMMS) | \
     OPTION_BIT(OPTION_CPUS) | OPTION_BIT(OPTION_ALL))
#define OPTIONS_SCOPE (OPTIONS_TARGET | OPTION_BIT(OPTION_EVENTS) | OPTION_BIT(OPTION_EXCLUDE))
#define OPTIONS_ROWS                                                                   \
    (OPTION_BIT(OPTION_BY) | OPTION_BIT(OPTION_PER_THREAD) | OPTION_BIT(OPTION_SORT) | \
     OPTION_BIT(OPTION_LIMIT) | OPTION_BIT(OPTION_HIST))
/* Each of these asks for stacks. */
#define OPTIONS_STACKS                                                                        \
    (OPTION_BIT(OPTION_STACKS) | OPTION_BIT(OPTION_STACK_EVENT) | OPTION_BIT(OPTION_FOLDED) | \
     OPTION_BIT(OPTION_FLAMEGRAPH) | OPTION_BIT(OPTION_PPROF))
#define OPTIONS_INTERVAL (OPTION_BIT(OPTION_INTERVAL) | OPTION_BIT(OPTION_INTERVAL_COUNT))
#define OPTIONS_OUTPUT (OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_SEPARATOR) | OPTION_BIT(OPTION_OUTPUT))

/* A parsed command line. What was not given is zero. Plain strings point into argv. */
typedef struct Options {
    OptionMask given;
    char **argv;          /* all of it, from the program's name */
    StringList arguments; /* the words that are not options */
    size_t n_before;      /* of those, the ones before --vs */
    char **command;       /* what follows "--", for commands that run one */

    StringList events; /* as typed: an item may be a list */
    StringList exclude;
    IdList pids;
    IdList tids;
    IdList cpus;
    StringList cgroups;
    StringList units;
    StringList containers;
    StringList comms;
    StringList regions;
    StringList over;
    StringList fail_over;
    KeyList by; /* --per-thread is in here too */

    const char *profile;
    const char *since;
    const char *until;
    const char *versus;
    const char *measure;
    const char *prepare;
    const char *every;
    const char *sort;
    const char *stack_event;
    const char *flamegraph;
    const char *pprof;
    const char *separator;
    const char *output;
    const char *socket;
    uint64_t repeat;
    uint64_t max_runs;
    uint64_t per;
    uint64_t delay_ns;
    uint64_t duration_ns;
    uint64_t crossings;
    uint64_t frequency;
    uint64_t limit;
    uint64_t interval_ms;
    uint64_t interval_count;

    /* These are set by `stat` and `compare`, for their profiles. */
    bool pins;
    size_t events_from;
} Options;

/* Parses argv[first...]. Without `takes_command`, "--" only ends the options. */
int options_parse(char **argv, size_t first, OptionMask allowed, bool takes_command, Options *options,
                  Error *error);
void options_done(Options *options);
void options_print_help(OptionMask allowed, FILE *file);

/* Also the value of an option that takes none, such as OPTION_JSON. */
static inline bool option_given(const Options *options, OptionId id) {
    return options->given & OPTION_BIT(id);
}

/* Fails with "usage" when the option was given together with any of `others`. */
int options_refuse_together(const Options *options, OptionId id, OptionMask others, Error *error);
/* Fails with "usage" unless there are `min` to `max` arguments. `what` names them: "a mark's name". */
int options_expect_arguments(const Options *options, size_t min, size_t max, const char *what, Error *error);
