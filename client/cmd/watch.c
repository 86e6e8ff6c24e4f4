#include <math.h>
#include <string.h>

#include "client/cmd/command.h"
#include "client/link/request.h"
#include "client/link/signals.h"
#include "client/output/table.h"
#include "client/view/cells.h"
#include "lib/util/clock.h"
#include "lib/util/exit-status.h"
#include "lib/util/json-writer.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"

#define POLL_NS (25 * NS_PER_MS)
/* With a step far too small, the lines in between would never end. Their numbers show the gap. */
#define LINES_A_POLL_MAX 10000U

typedef struct Watch {
    const Options *options;
    Connection connection;
    Output output;
    Buffer path;
    char *event;
    uint64_t step;
    char *instance;
    double zero;
    uint64_t crossed;
    bool uncounted;
} Watch;

typedef struct Reading {
    double total; /* NAN while it is not counted */
    bool is_time;
    const char *reason;
} Reading;

static void watch_done(Watch *watch) {
    output_done(&watch->output);
    buffer_done(&watch->path);
    free(watch->event);
    free(watch->instance);
}

static int read_total(const Report *report, const char *name, Reading *ret, Error *error) {
    const ReportRow *all = &report->totals;
    const struct {
        const char *name;
        double total;
    } counts[] = {
        {"calls", all->calls}, {"errors", all->errors}, {"bytes", isnan(all->bytes) ? 0 : all->bytes}};
    Nearest nearest = nearest_start(name);

    for (size_t i = 0; i < report->n_events; i++) {
        const ReportEvent *event = &report->events[i];
        nearest_offer(&nearest, event->name);
        if (strcmp(event->name, name) != 0)
            continue;
        const double total = all->values[i].present ? all->values[i].total : 0;
        *ret = (Reading){event->counted ? total : NAN, event->is_time,
                         event->reason ? event->reason : event->status};
        return 0;
    }
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        nearest_offer(&nearest, counts[i].name);
        if (strcmp(counts[i].name, name) == 0) {
            *ret = report_counts_calls(report)
                       ? (Reading){.total = counts[i].total}
                       : (Reading){.total = NAN, .reason = "the profile has Measure=none"};
            return 0;
        }
    }
    return error_set(error, EINVAL, "unknown-event",
                     "the profile has no event '%s'%s. Watch calls, errors, bytes or an event that "
                     "'pmusys status' lists.",
                     name, nearest_hint(&nearest));
}

static void print_json(Watch *watch, const char *time, double threshold, double total) {
    CLEANUP(buffer_done) Buffer line = {0};
    JsonWriter writer = {.buffer = &line};

    jw_object_begin(&writer, NULL);
    jw_string(&writer, "time", time);
    jw_string(&writer, "event", watch->event);
    jw_uint(&writer, "crossing", watch->crossed);
    jw_whole(&writer, "threshold", threshold);
    jw_whole(&writer, "total", total);
    jw_object_end(&writer);
    fprintf(watch->output.file, "%s\n", buffer_text(&line));
}

static int print_csv(Watch *watch, const char *time, double threshold, double total, Error *error) {
    static const char *const titles[] = {"time", "event", "crossing", "threshold", "total"};
    CLEANUP(table_done) Table table = {0};

    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        table_add_column(&table, i < 2 ? COLUMN_TEXT : COLUMN_NUMBER, COLUMN_KEEP, "%s", titles[i]);
    table_add(&table, time);
    table_add(&table, watch->event);
    table_add(&table, format_exact((double)watch->crossed).text);
    table_add(&table, format_exact(threshold).text);
    table_add(&table, format_exact(total).text);
    return table_print(&table, &watch->output, error);
}

static int print_crossing(Watch *watch, double total, bool is_time, Error *error) {
    const double threshold = (double)watch->crossed * (double)watch->step;
    IsoTime now;

    iso_time(realtime_ns(), &now);
    if (watch->output.format == OUTPUT_CSV)
        return print_csv(watch, now.text, threshold, total, error);
    if (watch->output.format == OUTPUT_JSON)
        print_json(watch, now.text, threshold, total);
    else
        output_line(&watch->output, "%s %s passed %s (now %s)", now.text, watch->event,
                    format_amount(threshold, is_time).text, format_amount(total, is_time).text);
    return 0;
}

static int begin(Watch *watch, const Report *report, const Reading *reading, Error *error) {
    if (isnan(reading->total))
        return error_set(error, ENODATA, "not-counted", "cannot watch %s: %s", watch->event, reading->reason);

    watch->instance = strdup(report->instance ? report->instance : "");
    if (!watch->instance)
        return error_no_memory(error);
    watch->zero = watch->options->since ? 0 : reading->total;
    return output_open(&watch->output, watch->options, STDOUT_FILENO, error);
}

static int poll_once(Watch *watch, uint64_t last, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;
    Reading reading = {0};

    int r = report_fetch(&watch->connection, &watch->path, &report, error);
    if (r == 0)
        r = read_total(report, watch->event, &reading, error);
    if (r == 0 && !watch->instance)
        r = begin(watch, report, &reading, error);
    if (r < 0)
        return r;
    if (report->instance && strcmp(report->instance, watch->instance) != 0)
        return error_restarted(error);

    if (isnan(reading.total) && !watch->uncounted)
        notice("%s is not counted for now: %s", watch->event, reading.reason);
    watch->uncounted = isnan(reading.total);

    const double total = reading.total - watch->zero;
    const uint64_t reached = total > 0 ? MIN((uint64_t)MIN(total / (double)watch->step, 0x1p63), last) : 0;
    if (reached > watch->crossed + LINES_A_POLL_MAX)
        watch->crossed = reached - 1;
    while (r == 0 && watch->crossed < reached) {
        watch->crossed++;
        r = print_crossing(watch, total, reading.is_time, error);
    }
    return r < 0 ? r : output_flush(&watch->output, error);
}

static int prepare(Watch *watch, Error *error) {
    const Options *options = watch->options;
    uint64_t duration;

    if (!options->every)
        return error_set(error, EINVAL, "usage", "expected --every EVENT=N, such as cycles=1G or calls=1000");
    if (options->since && parse_duration(options->since, &duration, NULL) == 0)
        return error_set(error, EINVAL, "usage", "--since: watch counts from a mark, not over a duration");
    int r = parse_threshold(options->every, &watch->event, &watch->step, error);
    if (r == 0 && watch->step == 0)
        r = error_set(error, EINVAL, "usage", "the step must be more than 0");
    if (r < 0) {
        error_prefix(error, "--every: ");
        return r;
    }

    path_of_profile(&watch->path, options->profile ? options->profile : PROFILE_DEFAULT);
    buffer_add(&watch->path, "/report");
    path_add_filters(&watch->path, options);
    path_add_window(&watch->path, options);
    path_add_parameter(&watch->path, "limit", "1");
    return connection_init(&watch->connection, options, error);
}

static int run(const Options *options, Error *error) {
    CLEANUP(signals_done) Signals signals = SIGNALS_INIT;
    CLEANUP(watch_done) Watch watch = {.options = options};
    const uint64_t last = options->crossings > 0 ? options->crossings : UINT64_MAX;

    int r = prepare(&watch, error);
    if (r == 0)
        r = signals_catch(&signals, error);
    if (r < 0)
        return r;
    watch.connection.signals = &signals;

    for (;;) {
        const uint64_t next = monotonic_ns() + POLL_NS;
        r = poll_once(&watch, last, error);
        if (r < 0 || watch.crossed == last)
            return r;

        if (signals.received == 0)
            signals_wait(&signals, NULL, 0, next);
        /* A script that waits for its last crossing must not take an interruption for it. */
        if (signals.received != 0)
            return options->crossings > 0 ? EXIT_SIGNAL_BASE + signals.received : 0;
    }
}

const Command command_watch = {
    .name = "watch",
    .usage = "[OPTION...] [SYSCALL...] --every EVENT=N",
    .summary = "Print a line each time a total passes another N",
    .details = "It counts from now, or from a mark. EVENT is one of the running profile's, or\n"
               "calls, errors or bytes. For example:\n"
               "  pmusys watch fsync --every cpu-time=1s --count 1 && echo 'fsync took a second'\n",
    .options = OPTIONS_SCOPE | OPTION_BIT(OPTION_PROFILE) | OPTION_BIT(OPTION_SINCE) |
               OPTION_BIT(OPTION_EVERY) | OPTION_BIT(OPTION_CROSSINGS) | OPTIONS_OUTPUT |
               OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
