#include <string.h>

#include "client/cmd/command.h"
#include "client/link/interval.h"
#include "client/link/origin.h"
#include "client/link/session.h"
#include "client/output/format.h"
#include "client/output/progress.h"
#include "client/view/view.h"
#include "lib/events/machine.h"
#include "lib/report/divide.h"
#include "lib/report/pool.h"
#include "lib/report/sort.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

/* How often the daemon is asked for the progress, which also finds out that it has died. */
#define LOOK_NS NS_PER_SECOND

typedef struct Stat {
    const Options *options;
    Session session;
    View view;
    Pool runs; /* with -r */
    Buffer path;
    Buffer reply;
    int status; /* of the first run that failed */
    size_t n_failed;
    StringList alarms; /* that have been shown */
} Stat;

static void stat_done(Stat *stat) {
    buffer_done(&stat->path);
    buffer_done(&stat->reply);
    pool_done(&stat->runs);
    string_list_done(&stat->alarms);
    view_done(&stat->view);
    session_done(&stat->session);
}

static void build_path(Stat *stat) {
    session_report_path(&stat->session, stat->options->repeat == 0, &stat->path);
}

static int show(Stat *stat, Report *report, Error *error) {
    if (stat->options->per > 0)
        report_divide(report, (double)stat->options->per);
    return view_show(&stat->view, report, error);
}

/* A region may be slowing the command a thousandfold, which cannot wait for its end. */
static void show_alarms(Stat *stat, const Report *report) {
    for (size_t i = 0; i < report->warnings.count; i++) {
        const char *warning = report->warnings.items[i];
        if (text_after_prefix(warning, WARNING_OF_REGION) && !string_list_contains(&stat->alarms, warning) &&
            string_list_add(&stat->alarms, warning) == 0) {
            progress_clear();
            notice("%s", warning);
        }
    }
}

static int look(Stat *stat, Error *error) {
    const Session *session = &stat->session;
    CLEANUP(report_freep) Report *report = NULL;
    char run[48] = "";

    const int r = session_totals(session, &report, error);
    if (r == 0)
        show_alarms(stat, report);
    if (r < 0 || stat->options->interval_ms > 0 || !progress_is_visible())
        return r;

    if (stat->options->repeat > 1)
        snprintf(run, sizeof(run), "run %zu of %zu, ", stat->runs.count + 1, (size_t)stat->options->repeat);
    const bool lingering = stat->options->command && !session->child.running;
    const bool counts = report_counts_calls(report);
    progress_show("pmusys: %s%s, %s %s. %sCtrl-C stops.", run, format_span(report->seconds).text,
                  format_count(counts ? report->totals.calls : report->account.samples).text,
                  counts ? "calls" : "samples", lingering ? "Waiting for descendants. " : "");
    return 0;
}

/* The daemon refuses an event that cannot be counted at the start. This is for one that stops. */
static int check_strictly(const Stat *stat, const Report *report, Error *error) {
    for (size_t i = 0; option_given(stat->options, OPTION_STRICT) && i < report->n_events; i++) {
        const ReportEvent *event = &report->events[i];
        if (event_is_crowded_out(event) && stat->options->repeat > 1 && report_runs(report) == 1)
            continue;
        if (strcmp(event->status, "partial") == 0 || strcmp(event->status, "not-counted") == 0)
            return error_set(error, ENODATA, "not-counted", "--strict: %s was not counted throughout: %s",
                             event->name, event->reason ? event->reason : event->status);
    }
    return 0;
}

/* Shows the run, or its latest interval; or keeps it, with -r. `interval` may be NULL. */
static int take_report(Stat *stat, Interval *interval, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;

    build_path(stat);
    int r = interval ? interval_next(interval, &stat->path, error) : 0;
    if (r == 0)
        r = report_fetch(&stat->session.connection, &stat->path, &report, error);
    if (r == 0)
        r = origin_record(report, stat->options, error);
    if (r == 0 && stat->options->repeat == 0)
        r = show(stat, report, error);
    if (r == 0)
        r = check_strictly(stat, report, error);

    /* Part of a run would spoil the mean of whole ones. */
    if (r < 0 || stat->options->repeat == 0 ||
        (session_is_interrupted(&stat->session) && stat->runs.count > 0))
        return r;
    return pool_add(&stat->runs, &report, error);
}

static int follow(Stat *stat, Error *error) {
    const Options *options = stat->options;
    Session *session = &stat->session;
    CLEANUP(interval_done) Interval interval = INTERVAL_INIT;
    const bool in_intervals = options->interval_ms > 0;

    int r = in_intervals ? interval_begin(&interval, &session->connection, session->profile.name,
                                          options->interval_ms, session->is_delayed, error)
                         : 0;
    while (r == 0) {
        const uint64_t due = in_intervals ? interval.deadline : NO_DEADLINE;
        const uint64_t next_look = monotonic_ns() + LOOK_NS;
        const uint64_t end = options->duration_ns > 0 ? session->started + options->duration_ns : NO_DEADLINE;
        if (session_wait(session, -1, MIN(due, next_look)) == SESSION_ENDED)
            break;
        if (due > next_look)
            r = look(stat, error);
        else if (due < end)
            r = take_report(stat, &interval, error);
        if (options->interval_count > 0 && interval.count == options->interval_count)
            return r;
    }
    progress_clear();
    CLEANUP(report_freep) Report *settled = NULL;
    if (r == 0 && session_measures_command(options))
        r = session_settle(session, &settled, error);
    return r < 0 ? r : take_report(stat, in_intervals ? &interval : NULL, error);
}

static int run_once(Stat *stat, Error *error) {
    Session *session = &stat->session;

    int r = session_prepare(session, key_list_mask(&stat->options->by), error);
    /* A mistake in --sort must not cost the run. */
    if (r == 0 && stat->options->sort && stat->runs.count == 0) {
        build_path(stat);
        r = report_fetch_text(&session->connection, &stat->path, &stat->reply, error);
    }
    if (r == 0)
        r = stack_files_open(&stat->view.files, stat->options, error);
    if (r == 0)
        r = session_open_output(session, error);
    if (r == 0)
        r = session_start(session, error);
    if (r == 0)
        r = session_delay(session, error);
    if (r == 0)
        r = follow(stat, error);
    if (r < 0)
        return r;

    const int status = session_finish(session);
    stat->n_failed += status != 0 && !session_is_interrupted(session);
    if (stat->status == 0)
        stat->status = status;
    return 0;
}

static int show_runs(Stat *stat, Error *error) {
    int r = pool_merge(&stat->runs, error);
    Report *report = stat->runs.merged;
    if (r == 0)
        r = report_sort(report, stat->options->sort, error);
    if (r < 0)
        return r;
    report_limit(report, stat->options->limit);
    if (stat->n_failed > 0)
        report_add_text(report, &report->warnings, "the command failed in %zu of %zu runs", stat->n_failed,
                        stat->runs.count);
    return show(stat, report, error) ?: check_strictly(stat, report, error);
}

/* The next run begins with the first event that found no counter in this one. Places are from 1. */
static size_t next_events_from(const Report *run, size_t from) {
    for (size_t step = 0; step < run->n_events; step++) {
        const size_t event = (from + step) % run->n_events;
        if (event_is_crowded_out(&run->events[event]))
            return event + 1;
    }
    return from;
}

static int check_options(const Options *options, Error *error) {
    const KeyMask ids = keys_with(KEY_IS_TASK_ID);

    if (options->repeat > 1 && !options->command && options->duration_ns == 0)
        return error_set(error, EINVAL, "usage", "-r needs a command to repeat, or --duration");
    if (options->repeat > 1 && session_measures_command(options) && (key_list_mask(&options->by) & ids))
        return error_set(
            error, EINVAL, "usage",
            "-r cannot match threads or processes, as each run has new ones. Use --by comm,syscall.");
    const int r = options_refuse_together(options, OPTION_REPEAT, OPTION_BIT(OPTION_INTERVAL), error)
                      ?: options_refuse_together(options, OPTION_PER, OPTION_BIT(OPTION_INTERVAL), error);
    return r < 0 ? r : view_check_options(options, error);
}

static int run(const Options *given, Error *error) {
    Options settled = session_options_for_reports(given);
    const Options *options = &settled;
    settled.events_from = given->repeat > 1;

    CLEANUP(stat_done) Stat stat = {.options = options, .session = SESSION_INIT};
    stat.view = (View){
        .options = options,
        .output = &stat.session.output,
        .heading = {.command = session_measures_command(options) ? options->command : NULL, .unnamed = true},
    };

    int r = check_options(options, error);
    if (r == 0)
        r = session_open(&stat.session, options, error);
    for (uint64_t i = 0; r == 0 && i < MAX(options->repeat, 1) && !session_is_interrupted(&stat.session);
         i++) {
        r = run_once(&stat, error);
        if (settled.events_from > 0 && stat.runs.count > 0)
            settled.events_from =
                next_events_from(stat.runs.reports[stat.runs.count - 1], settled.events_from);
    }

    /* The runs that were finished are worth having even if a later one failed. */
    const int shown = stat.runs.count > 0 ? show_runs(&stat, r < 0 ? NULL : error) : 0;
    if (r == 0)
        r = shown;
    return r < 0 ? session_fail(&stat.session, r, error) : stat.status;
}

const Command command_stat = {
    .name = "stat",
    .usage = "[OPTION...] [SYSCALL...] [-- COMMAND...]",
    .summary = "Measure a command, or what is already running",
    .details = "A command is measured from its execve to the end of its last descendant. With\n"
               "-a, -p, -t, -G, --unit or -C, that target is measured for as long as the\n"
               "command runs, or until it exits, --duration or Ctrl-C. No daemon is needed.\n"
               "  pmusys stat openat -e cycles,cache-misses -- make -j8\n"
               "  pmusys stat openat -g -- make -j8\n"
               "  pmusys stat -p 1234 --per-thread --duration 10s\n",
    .options = OPTIONS_SCOPE | OPTION_BIT(OPTION_MEASURE) | OPTION_BIT(OPTION_REPEAT) |
               OPTION_BIT(OPTION_DELAY) | OPTION_BIT(OPTION_DURATION) | OPTION_BIT(OPTION_PER) |
               OPTION_BIT(OPTION_REGIONS) | OPTION_BIT(OPTION_STRICT) | OPTIONS_ROWS | OPTIONS_STACKS |
               OPTION_BIT(OPTION_FREQUENCY) | OPTIONS_INTERVAL | OPTIONS_OUTPUT | OPTION_BIT(OPTION_SOCKET),
    .takes_command = true,
    .run = run,
};
