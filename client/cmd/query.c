#include "client/cmd/command.h"
#include "client/link/interval.h"
#include "client/link/origin.h"
#include "client/link/signals.h"
#include "client/view/page.h"
#include "client/view/view.h"
#include "lib/util/clock.h"

#define OPTIONS_WINDOW (OPTION_BIT(OPTION_SINCE) | OPTION_BIT(OPTION_UNTIL) | OPTION_BIT(OPTION_VERSUS))
/* A ranking is read from the top. */
#define VERSUS_ROWS "20"

static const char *profile_of(const Options *options) {
    return options->profile ? options->profile : PROFILE_DEFAULT;
}

static void build_path(Buffer *path, const Options *options) {
    path_of_profile(path, profile_of(options));
    buffer_add(path, "/report");
    path_add_filters(path, options);
    path_add_rows(path, options);
    path_add_window(path, options);
    path_add_parameter(path, "stack_event", options->stack_event);
    path_add_parameter(path, "versus", options->versus);
    if (options->versus && options->limit == 0 &&
        !(options->given & (OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_SEPARATOR))))
        path_add_parameter(path, "limit", VERSUS_ROWS);
}

static int show(View *view, Buffer *reply, Error *error) {
    return origin_record_in_text(reply, error) ?: view_show_reply(view, reply, error);
}

static int show_intervals(Connection connection, View *view, Error *error) {
    const Options *options = view->options;
    CLEANUP(signals_done) Signals signals = SIGNALS_INIT;
    CLEANUP(interval_done) Interval interval = INTERVAL_INIT;
    CLEANUP(buffer_done) Buffer path = {0};
    CLEANUP(buffer_done) Buffer reply = {0};

    connection.signals = &signals;
    int r = signals_catch(&signals, error);
    if (r == 0)
        r = interval_begin(&interval, &connection, profile_of(options), options->interval_ms, true, error);

    while (r == 0 && signals.received == 0 &&
           (options->interval_count == 0 || interval.count < options->interval_count)) {
        signals_wait(&signals, NULL, 0, interval.deadline);
        if (signals.received != 0 || monotonic_ns() < interval.deadline)
            continue;

        build_path(&path, options);
        r = interval_next(&interval, &path, error);
        if (r == 0)
            r = report_fetch_text(&connection, &path, &reply, error);
        if (r == 0)
            r = show(view, &reply, error);
    }
    return r < 0 ? explain_restart(r, "no-such-mark", error) : 0;
}

static int run(const Options *options, Error *error) {
    Connection connection;
    CLEANUP(output_done) Output output = {0};
    CLEANUP(view_done) View view = {.options = options, .output = &output};
    CLEANUP(buffer_done) Buffer path = {0};
    CLEANUP(buffer_done) Buffer reply = {0};
    const bool page = page_is_wanted(options);

    int r = view_check_options(options, error);
    if (r == 0)
        r = options_refuse_together(options, OPTION_INTERVAL, OPTIONS_WINDOW, error);
    if (r == 0)
        r = connection_init(&connection, options, error);
    if (r < 0)
        return r;

    /* A mistake shows before an interval has passed, and before a file is written over. */
    build_path(&path, options);
    if (!page || options->output)
        r = report_fetch_text(&connection, &path, &reply, error);
    if (r == 0)
        r = output_open(&output, options, STDOUT_FILENO, error);
    if (r == 0)
        r = stack_files_open(&view.files, options, error);
    if (r < 0)
        return r;

    if (page)
        return page_show(&connection, &path, options, &output, error);
    return options->interval_ms > 0 ? show_intervals(connection, &view, error) : show(&view, &reply, error);
}

const Command command_query = {
    .name = "query",
    .usage = "[OPTION...] [SYSCALL...]",
    .summary = "Show a running profile's totals, or its history",
    .details = "One syscall gives a page about it; anything else gives a table. For example:\n"
               "  pmusys query openat\n"
               "  pmusys query openat -g\n"
               "  pmusys query %file --by comm,syscall\n"
               "  pmusys query --since 5m --by syscall,comm,container\n"
               "  pmusys query --since 14:30 --until 14:35 --versus previous\n",
    .options = OPTIONS_SCOPE | OPTION_BIT(OPTION_PROFILE) | OPTIONS_WINDOW | OPTIONS_ROWS | OPTIONS_STACKS |
               OPTIONS_INTERVAL | OPTIONS_OUTPUT | OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
