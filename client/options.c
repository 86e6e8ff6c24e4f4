#include "client/options.h"

#include <getopt.h>
#include <string.h>

#include "lib/util/clock.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"

/* Checks an option's text and stores it in its member of Options. */
typedef int (*OptionSetter)(const char *text, void *member, Error *error);

typedef struct Option {
    const char *name;
    char letter;
    const char *value; /* its name in the help; NULL for a flag */
    const char *help;
    OptionSetter set;
    size_t member;
} Option;

static int set_text(const char *text, void *member, UNUSED Error *error) {
    *(const char **)member = text;
    return 0;
}

static int add_text(const char *text, void *member, Error *error) {
    return string_list_add(member, text) < 0 ? error_no_memory(error) : 0;
}

static int add_words(const char *text, void *member, Error *error) {
    if (text[strspn(text, ",")] == '\0')
        return error_set(error, EINVAL, "usage", "'%s' names nothing", text);
    return string_list_split(member, text, ",") < 0 ? error_no_memory(error) : 0;
}

static int add_pids(const char *text, void *member, Error *error) {
    const int r = parse_pids(text, member, error);
    return r == 0 && ((IdList *)member)->count == 0
               ? error_set(error, EINVAL, "usage", "'%s' names no process", text)
               : r;
}

static int add_cpus(const char *text, void *member, Error *error) {
    const int r = parse_cpus(text, member, error);
    return r == 0 && ((IdList *)member)->count == 0
               ? error_set(error, EINVAL, "usage", "'%s' names no CPU", text)
               : r;
}

static int add_keys(const char *text, void *member, Error *error) {
    return key_list_parse(text, member, error);
}

static int add_thread_keys(UNUSED const char *text, void *member, Error *error) {
    return key_list_parse("thread,syscall", member, error);
}

static int set_count(const char *text, void *member, Error *error) {
    return parse_uint(text, 1, UINT32_MAX, member, error);
}

static int set_frequency(const char *text, void *member, Error *error) {
    return parse_uint(text, 0, UINT32_MAX, member, error);
}

static int set_repeat(const char *text, void *member, Error *error) {
    return parse_uint(text, 1, 1000, member, error);
}

static int set_max_runs(const char *text, void *member, Error *error) {
    return parse_uint(text, 3, 1000, member, error);
}

static int set_operations(const char *text, void *member, Error *error) {
    return parse_uint(text, 1, UINT64_C(1000000000000000), member, error);
}

/* A bare number is milliseconds, as it is to perf. */
static int set_delay(const char *text, void *member, Error *error) {
    uint64_t ms;
    if (text[strspn(text, "0123456789.")] != '\0')
        return parse_duration(text, member, error);

    const int r = parse_uint(text, 0, UINT32_MAX, &ms, error);
    if (r == 0)
        *(uint64_t *)member = ms * NS_PER_MS;
    return r;
}

static int set_sides(UNUSED const char *text, void *member, Error *error) {
    Options *options = member;

    if (options->n_before > 0)
        return error_set(error, EINVAL, "usage", "it can be given only once");
    options->n_before = options->arguments.count;
    return options->n_before > 0 ? 0 : error_set(error, EINVAL, "usage", "no report comes before it");
}

static int set_interval(const char *text, void *member, Error *error) {
    return parse_uint(text, 10, UINT32_MAX, member, error);
}

static int set_duration(const char *text, void *member, Error *error) {
    const int r = parse_duration(text, member, error);
    return r == 0 && *(uint64_t *)member == 0 ? error_set(error, EINVAL, "usage", "it must be more than 0")
                                              : r;
}

static int set_measure(const char *text, void *member, Error *error) {
    uint32_t rate;
    const int r = parse_measure(text, &rate, error);
    return r < 0 ? r : set_text(text, member, error);
}

static int set_separator(const char *text, void *member, Error *error) {
    if (strpbrk(text, "\"\r\n"))
        return error_set(error, EINVAL, "usage", "a separator cannot hold a quote or a line break");
    return set_text(strcmp(text, "\\t") == 0 ? "\t" : text, member, error);
}

#define INTO(setter, field) setter, offsetof(Options, field)
#define INTO_ALL(setter) setter, 0
#define FLAG NULL, 0

/* clang-format off */
static const Option table[OPTION_COUNT] = {
    [OPTION_EVENTS] = {"event", 'e', "EVENTS", "events, as perf writes them", INTO(add_text, events)},
    [OPTION_EXCLUDE] = {"exclude", 0, "SET", "leave these syscalls out", INTO(add_text, exclude)},
    [OPTION_PIDS] = {"pid", 'p', "PIDS", "only these processes", INTO(add_pids, pids)},
    [OPTION_TIDS] = {"tid", 't', "TIDS", "only these threads", INTO(add_pids, tids)},
    [OPTION_CGROUPS] = {"cgroup", 'G', "CGROUPS", "only these cgroups and those below them", INTO(add_words, cgroups)},
    [OPTION_UNITS] = {"unit", 0, "UNITS", "only these systemd units", INTO(add_words, units)},
    [OPTION_CONTAINERS] = {"container", 0, "NAMES", "only these containers, pods or namespaces", INTO(add_words, containers)},
    [OPTION_COMMS] = {"comm", 0, "NAME", "only threads with this name; may be repeated", INTO(add_text, comms)},
    [OPTION_CPUS] = {"cpu", 'C', "CPUS", "only on these CPUs, such as 0-3,8", INTO(add_cpus, cpus)},
    [OPTION_ALL] = {"all-cpus", 'a', NULL, "every process", FLAG},
    [OPTION_PROFILE] = {"profile", 0, "NAME", "use this running profile", INTO(set_text, profile)},
    [OPTION_SINCE] = {"since", 0, "WHEN", "only after a mark, 5m ago, 14:30, or a date and time", INTO(set_text, since)},
    [OPTION_UNTIL] = {"until", 0, "WHEN", "only before that", INTO(set_text, until)},
    [OPTION_VERSUS] = {"versus", 0, "WHAT", "rank what changed since the previous window, or boot", INTO(set_text, versus)},
    [OPTION_MEASURE] = {"measure", 0, "RATE", "all (the default), auto, one call in N, or none", INTO(set_measure, measure)},
    [OPTION_REPEAT] = {"repeat", 'r', "N", "run N times, and give means and their noise", INTO(set_repeat, repeat)},
    [OPTION_MAX_RUNS] = {"max-runs", 0, "N", "give up after N runs of each command (200)", INTO(set_max_runs, max_runs)},
    [OPTION_PREPARE] = {"prepare", 0, "CMD", "run this in sh before each run; $1 is old or new", INTO(set_text, prepare)},
    [OPTION_DELAY] = {"delay", 'D', "TIME", "leave out the start, such as 500 (ms) or 2s", INTO(set_delay, delay_ns)},
    [OPTION_DURATION] = {"duration", 0, "TIME", "stop after this long, such as 10s", INTO(set_duration, duration_ns)},
    [OPTION_REGIONS] = {"region", 0, "SPEC", "also measure NAME=BINARY:FUNCTION; may be repeated", INTO(add_text, regions)},
    [OPTION_STRICT] = {"strict", 0, NULL, "fail if an event cannot be counted", FLAG},
    [OPTION_OVER] = {"over", 0, "EVENT=N", "only what costs more, such as cpu-time=20us", INTO(add_text, over)},
    [OPTION_QUANTA] = {"quanta", 0, NULL, "a line for each timeslice, not each call", FLAG},
    [OPTION_EVERY] = {"every", 0, "EVENT=N", "the step, such as cycles=1G or calls=1000", INTO(set_text, every)},
    [OPTION_CROSSINGS] = {"count", 0, "K", "exit after K lines", INTO(set_count, crossings)},
    [OPTION_VS] = {"vs", 0, NULL, "stands between the reports of the two sides", INTO_ALL(set_sides)},
    [OPTION_FAIL_OVER] = {"fail-over", 0, "RULE", "exit 1 beyond [SYSCALL:|scope:]EVENT[.mean]=5%", INTO(add_text, fail_over)},
    [OPTION_DELETE] = {"delete", 0, NULL, "remove the mark", FLAG},
    [OPTION_VERIFY] = {"verify", 0, NULL, "compare pmusys with an untraced counter", FLAG},
    [OPTION_BY] = {"by", 0, "KEYS", "rows by syscall (the default), thread, process, comm,\ncgroup, container, cpu, result, op or fdtype", INTO(add_keys, by)},
    [OPTION_PER_THREAD] = {"per-thread", 0, NULL, "--by thread,syscall, and each thread's totals", INTO(add_thread_keys, by)},
    [OPTION_PER] = {"per", 0, "N", "divide the totals by N operations", INTO(set_operations, per)},
    [OPTION_SORT] = {"sort", 0, "COLUMN", "calls, errors, name, bytes, mean, p99, or\nEVENT[.total|.mean|.p50|.p99|.max]", INTO(set_text, sort)},
    [OPTION_LIMIT] = {"limit", 0, "ROWS", "only the first rows", INTO(set_count, limit)},
    [OPTION_HIST] = {"hist", 0, NULL, "histograms of the cost of a call", FLAG},
    [OPTION_STACKS] = {"stacks", 'g', NULL, "kernel call paths and functions, for each syscall", FLAG},
    [OPTION_STACK_EVENT] = {"stack-event", 0, "EVENT", "weigh stacks by this event, or by blocked-time", INTO(set_text, stack_event)},
    [OPTION_FREQUENCY] = {"freq", 'F', "HZ", "stack samples a second (997); 0 takes none", INTO(set_frequency, frequency)},
    [OPTION_FOLDED] = {"folded", 0, NULL, "write folded stacks in place of the table", FLAG},
    [OPTION_FLAMEGRAPH] = {"flamegraph", 0, "FILE", "also write a flame graph, as SVG", INTO(set_text, flamegraph)},
    [OPTION_PPROF] = {"pprof", 0, "FILE", "also write the stacks for pprof", INTO(set_text, pprof)},
    [OPTION_INTERVAL] = {"interval-print", 'I', "MS", "show each interval of this many milliseconds", INTO(set_interval, interval_ms)},
    [OPTION_INTERVAL_COUNT] = {"interval-count", 0, "N", "stop after N intervals", INTO(set_count, interval_count)},
    [OPTION_JSON] = {"json", 'j', NULL, "write JSON", FLAG},
    [OPTION_SEPARATOR] = {"field-separator", 'x', "SEP", "write CSV, with a header row", INTO(set_separator, separator)},
    [OPTION_MARKDOWN] = {"markdown", 0, NULL, "write Markdown, for a pull request", FLAG},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", "write to this file; - is standard output", INTO(set_text, output)},
    [OPTION_SOCKET] = {"socket", 0, "PATH", "the daemon's socket, or 'private' ($PMUSYS_SOCKET)", INTO(set_text, socket)},
    [OPTION_HELP] = {"help", 'h', NULL, "show this help", FLAG},
};
/* clang-format on */

/* getopt_long() names an option by its letter, or by this plus its id. */
#define CODE_BASE 256
#define CODE_ARGUMENT 1

static int code_of(OptionId id) {
    return table[id].letter ? table[id].letter : CODE_BASE + (int)id;
}

static OptionId id_of(int code) {
    OptionId id = 0;
    while (id < OPTION_COUNT && code_of(id) != code)
        id++;
    return id;
}

typedef struct Spelling {
    char text[24];
} Spelling;

static Spelling spelling(OptionId id) {
    Spelling result;
    if (table[id].letter)
        snprintf(result.text, sizeof(result.text), "-%c", table[id].letter);
    else
        snprintf(result.text, sizeof(result.text), "--%s", table[id].name);
    return result;
}

static int unknown_option(const char *typed, OptionMask allowed, Error *error) {
    char word[NEAREST_MAX_LENGTH + 1];
    snprintf(word, sizeof(word), "%.*s", (int)strcspn(typed, "="), typed);

    Nearest nearest = nearest_start(word);
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        char name[32];
        snprintf(name, sizeof(name), "--%s", table[id].name);
        if (allowed & OPTION_BIT(id))
            nearest_offer(&nearest, name);
    }
    return error_set(error, EINVAL, "usage", "unknown option '%s'%s", word, nearest_hint(&nearest));
}

/* `code` is getopt_long()'s. `last` is the word that it passed last. */
static int apply(int code, const char *last, OptionMask allowed, Options *options, Error *error) {
    const OptionId id = id_of(code == '?' || code == ':' ? optopt : code);

    if (id == OPTION_COUNT)
        return optopt ? error_set(error, EINVAL, "usage", "unknown option '-%c'", optopt)
                      : unknown_option(last, allowed, error);
    if (!(allowed & OPTION_BIT(id)))
        return error_set(error, EINVAL, "usage", "this command does not take %s", spelling(id).text);
    if (code == '?')
        return error_set(error, EINVAL, "usage", "--%s takes no value", table[id].name);
    if (code == ':' || (table[id].value && !*optarg))
        return error_set(error, EINVAL, "usage", "%s needs a value: %s", spelling(id).text, table[id].value);

    options->given |= OPTION_BIT(id);
    const int r = table[id].set ? table[id].set(optarg, (char *)options + table[id].member, error) : 0;
    if (r < 0)
        error_prefix(error, "%s: ", spelling(id).text);
    return r;
}

static int check_together(const Options *options, Error *error) {
    int r = options_refuse_together(options, OPTION_JSON, OPTION_BIT(OPTION_SEPARATOR), error);
    if (r == 0)
        r = options_refuse_together(options, OPTION_ALL, OPTION_BIT(OPTION_PIDS) | OPTION_BIT(OPTION_TIDS),
                                    error);
    if (r == 0 && options->interval_count > 0 && options->interval_ms == 0)
        r = error_set(error, EINVAL, "usage", "--interval-count needs -I MS");

    if (r == 0 && option_given(options, OPTION_FREQUENCY) && options->frequency == 0 &&
        (options->given & OPTIONS_STACKS))
        r = error_set(error, EINVAL, "usage", "-F 0 takes no stacks, so there are none to show");
    return r;
}

int options_parse(char **argv, size_t first, OptionMask allowed, bool takes_command, Options *options,
                  Error *error) {
    /* '-' keeps the words in their order, whatever POSIXLY_CORRECT says; ':' tells a missing value. */
    char letters[2 * OPTION_COUNT + 3] = "-:";
    struct option names[OPTION_COUNT + 1] = {0};

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const Option *option = &table[id];
        names[id] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL, code_of(id)};
        if (option->letter)
            snprintf(strchr(letters, '\0'), 3, "%c%s", option->letter, option->value ? ":" : "");
    }

    *options = (Options){.argv = argv};
    char **words = argv + first - 1;
    int count = 0;
    while (words[count])
        count++;

    int r = 0;
    int end_of_options = 1;
    optind = 0;
    for (int code; r == 0 && (code = getopt_long(count, words, letters, names, NULL)) != -1;) {
        r = code == CODE_ARGUMENT
                ? add_text(optarg, &options->arguments, error)
                : apply(code, words[optind - 1], allowed | OPTION_BIT(OPTION_HELP), options, error);
        end_of_options = optind;
    }
    if (r < 0 || option_given(options, OPTION_HELP))
        return r;

    if (takes_command && end_of_options < count) {
        if (optind == count)
            return error_set(error, EINVAL, "usage", "no command follows '--'");
        options->command = words + optind;
    }
    for (int i = optind; r == 0 && !takes_command && i < count; i++)
        r = add_text(words[i], &options->arguments, error);
    return r < 0 ? r : check_together(options, error);
}

void options_done(Options *options) {
    StringList *const texts[] = {
        &options->arguments, &options->events,  &options->exclude, &options->cgroups,   &options->units,
        &options->comms,     &options->regions, &options->over,    &options->fail_over, &options->containers};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        string_list_done(texts[i]);
    id_list_done(&options->pids);
    id_list_done(&options->tids);
    id_list_done(&options->cpus);
}

void options_print_help(OptionMask allowed, FILE *file) {
    const int indent = 27;

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const Option *option = &table[id];
        if (!(allowed & OPTION_BIT(id)) && id != OPTION_HELP)
            continue;

        int used = option->letter ? fprintf(file, " -%c, ", option->letter) : fprintf(file, "     ");
        used += fprintf(file, "--%s %s", option->name, option->value ? option->value : "");
        for (const char *line = option->help; *line; used = 0) {
            const int length = (int)strcspn(line, "\n");
            fprintf(file, "%*s%.*s\n", MAX(indent - used, 1), "", length, line);
            line += length + (line[length] == '\n');
        }
    }
}

int options_refuse_together(const Options *options, OptionId id, OptionMask others, Error *error) {
    for (OptionId other = 0; option_given(options, id) && other < OPTION_COUNT; other++)
        if (options->given & others & OPTION_BIT(other))
            return error_set(error, EINVAL, "usage", "%s cannot be used with %s", spelling(id).text,
                             spelling(other).text);
    return 0;
}

int options_expect_arguments(const Options *options, size_t min, size_t max, const char *what, Error *error) {
    if (options->arguments.count < min)
        return error_set(error, EINVAL, "usage", "expected %s", what);
    if (options->arguments.count > max)
        return error_set(error, EINVAL, "usage", "unexpected argument '%s'", options->arguments.items[max]);
    return 0;
}
