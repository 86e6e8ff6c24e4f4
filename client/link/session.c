#include "client/link/session.h"

#include <fcntl.h>
#include <string.h>
#include <sys/pidfd.h>

#include "client/link/private-daemon.h"
#include "client/link/program.h"
#include "client/link/request.h"
#include "client/output/progress.h"
#include "lib/util/clock.h"
#include "lib/util/exit-status.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

/* Before Linux 6.9 a thread has no pidfd, and is looked for this often. */
#define THREAD_POLL_NS (20 * NS_PER_MS)

/* A prime, so that it keeps in step with no periodic work. */
#define FREQUENCY_DEFAULT 997
#define DELAY_MARK "delay"

#define SETTLE_TRIES 20
#define SETTLE_US 1000

bool session_measures_command(const Options *options) {
    return options->command && !(options->given & OPTIONS_TARGET & ~OPTION_BIT(OPTION_COMMS));
}

bool session_is_interrupted(const Session *session) {
    return session->signals.received != 0;
}

static int cannot_run(const char *name, int errnum, Error *error) {
    const bool missing = errnum == ENOENT || errnum == ENOTDIR;
    return error_set(error, errnum, missing ? "command-not-found" : "cannot-run", "cannot run '%s': %s", name,
                     missing && !strchr(name, '/') ? "it is not in PATH" : strerror(errnum));
}

Options session_options_for_reports(const Options *given) {
    Options options = *given;

    if (!option_given(given, OPTION_FREQUENCY))
        options.frequency = FREQUENCY_DEFAULT;
    options.given |= OPTION_BIT(OPTION_FREQUENCY);
    options.pins = true;
    return options;
}

int session_choose(Session *session, const Options *options, Error *error) {
    session->options = options;
    free(TAKE_PTR(session->program));

    const int r = options->command ? program_find(options->command[0], &session->program) : 0;
    return r < 0 ? cannot_run(options->command[0], -r, error) : 0;
}

int session_open(Session *session, const Options *options, Error *error) {
    int r = session_choose(session, options, error);
    if (r < 0)
        return r;
    r = connection_init_or_start(&session->connection, options, error);
    if (r < 0)
        return r;
    session->connection.signals = &session->signals;
    return signals_catch(&session->signals, error);
}

static void end_run(Session *session) {
    own_profile_done(&session->profile);
    session->signals.command = -1;
    child_done(&session->child);
    closep(&session->target_fd);
    session->target_fd = -1;
    session->n_ended = 0;
    session->is_delayed = false;
}

void session_done(Session *session) {
    /* A private daemon takes its profile with it. */
    connection_done(&session->connection);
    end_run(session);
    output_done(&session->output);
    free(session->program);
    signals_done(&session->signals);
}

static void hint_at_dashes(const Options *options, Error *error) {
    AUTO_FREE char *program = NULL;

    if (options->command || strcmp(error->code, "unknown-syscall") != 0)
        return;
    for (size_t i = 0; i < options->arguments.count && !program; i++)
        if (program_find(options->arguments.items[i], &program) == 0)
            error_prefix(error, "to run %s, put '--' before it: ", options->arguments.items[i]);
}

int session_prepare(Session *session, KeyMask keys, Error *error) {
    const Options *options = session->options;

    int r = options->command ? child_start(&session->child, session->program, options->command,
                                           session->streams, &session->signals, error)
                             : 0;
    if (r < 0)
        return r;
    r = own_profile_create(&session->profile, &session->connection, options, keys,
                           session_measures_command(options) ? session->child.pid : 0, error);
    if (r < 0)
        hint_at_dashes(options, error);
    return r;
}

int session_open_output(Session *session, Error *error) {
    const int fd = session->options->command ? STDERR_FILENO : STDOUT_FILENO;
    return session->output.file ? 0 : output_open(&session->output, session->options, fd, error);
}

static int release(Session *session, const char *name, Error *error) {
    /* A signal that came while the command was held ends it before its execve. */
    if (session_is_interrupted(session))
        pidfd_send_signal(session->child.pidfd, session->signals.received, NULL, 0);
    session->signals.command = session->child.pidfd;
    const int r = child_release(&session->child);
    return r < 0 ? cannot_run(name, -r, error) : 0;
}

int session_start(Session *session, Error *error) {
    char *const *command = session->options->command;

    session->started = monotonic_ns();
    return command ? release(session, command[0], error) : 0;
}

/* Waiting for all of them is waiting for each in turn. Leaves `target_fd` on the first that is left. */
static bool targets_have_ended(Session *session) {
    const IdList *pids = &session->options->pids;
    const IdList *tids = &session->options->tids;

    for (; session->target_fd < 0 && session->n_ended < pids->count + tids->count; session->n_ended++) {
        const size_t i = session->n_ended;
        const pid_t id = (pid_t)(i < pids->count ? pids->items[i] : tids->items[i - pids->count]);
        session->target_fd = pidfd_open(id, i < pids->count ? 0 : PIDFD_THREAD);
        if (session->target_fd >= 0 || kill(id, 0) == 0 || errno != ESRCH)
            return false;
    }
    return session->target_fd < 0 && session->n_ended > 0;
}

static bool has_ended(Session *session) {
    const Child *child = &session->child;

    if (!session->options->command)
        return session_is_interrupted(session) || targets_have_ended(session);
    if (session_is_interrupted(session) || !session_measures_command(session->options))
        return !child->running;
    return !child->has_descendants;
}

/* Returns whether `fd` is readable. */
static bool wait_once(Session *session, int fd, uint64_t deadline) {
    struct pollfd fds[] = {
        {.fd = fd, .events = POLLIN},
        {.fd = session->child.has_descendants ? session->child.news : -1, .events = POLLIN},
        {.fd = session->target_fd, .events = POLLIN},
    };

    signals_wait(&session->signals, fds, ARRAY_SIZE(fds), deadline);
    if (fds[1].revents)
        child_read_news(&session->child);
    if (fds[2].revents) {
        close(TAKE_FD(session->target_fd));
        session->n_ended++;
    }
    return fds[0].revents;
}

SessionEvent session_wait(Session *session, int fd, uint64_t deadline) {
    const Options *options = session->options;
    const uint64_t end = options->duration_ns > 0
                             ? session->started + MIN(options->duration_ns, NO_DEADLINE - session->started)
                             : NO_DEADLINE;
    const bool has_ids = !options->command && options->pids.count + options->tids.count > 0;

    while (!has_ended(session) && monotonic_ns() < end) {
        const uint64_t look = has_ids && session->target_fd < 0 ? monotonic_ns() + THREAD_POLL_NS : end;
        if (wait_once(session, fd, MIN(MIN(deadline, end), look)))
            return SESSION_READABLE;
        if (deadline < end && monotonic_ns() >= deadline)
            return SESSION_TIMEOUT;
    }
    return SESSION_ENDED;
}

int session_delay(Session *session, Error *error) {
    const uint64_t delay = session->options->delay_ns;
    if (delay == 0)
        return 0;

    /* --duration counts from there. */
    session->started += MIN(delay, NO_DEADLINE - 1 - session->started);
    if (session_wait(session, -1, session->started) == SESSION_ENDED)
        return error_set(error, ENODATA, "not-counted",
                         "the run ended before its --delay had passed, so nothing was measured");
    session->is_delayed = true;
    return mark_set(&session->connection, session->profile.name, DELAY_MARK, error);
}

void session_report_path(const Session *session, bool limited, Buffer *path) {
    Options shape = *session->options;

    shape.limit = limited ? shape.limit : 0;
    path_of_profile(path, session->profile.name);
    buffer_add(path, "/report");
    path_add_rows(path, &shape);
    /* Intervals have marks of their own. */
    if (session->is_delayed && shape.interval_ms == 0)
        path_add_parameter(path, "since", DELAY_MARK);
}

int session_totals(const Session *session, Report **ret, Error *error) {
    CLEANUP(buffer_done) Buffer path = {0};

    path_of_profile(&path, session->profile.name);
    buffer_add(&path, "/report?limit=1");
    return report_fetch(&session->connection, &path, ret, error);
}

int session_settle(const Session *session, Report **ret, Error *error) {
    const bool all_ended = session_measures_command(session->options) && !session->child.has_descendants;

    for (int tries = 1;; tries++) {
        CLEANUP(report_freep) Report *report = NULL;
        const int r = session_totals(session, &report, error);
        if (r < 0)
            return r;
        if (!all_ended || !(report->totals.in_flight > 0) || tries == SETTLE_TRIES) {
            *ret = TAKE_PTR(report);
            return 0;
        }
        usleep(SETTLE_US);
    }
}

static void await_command(Session *session) {
    own_profile_done(&session->profile);
    while (session->child.running)
        wait_once(session, -1, NO_DEADLINE);
}

int session_run_unmeasured(Session *session, const char *program, char *const *argv, Error *error) {
    int r = child_start(&session->child, program, argv, session->streams, &session->signals, error);
    if (r == 0)
        r = release(session, program, error);
    if (r < 0)
        return r;
    await_command(session);
    return session_finish(session);
}

int session_finish(Session *session) {
    const bool cut_short = session->child.running;

    child_signal(&session->child, SIGTERM);
    await_command(session);
    const int status = session->child.status;
    end_run(session);
    return cut_short && status == EXIT_SIGNAL_BASE + SIGTERM ? 0 : status;
}

int session_fail(Session *session, int r, Error *error) {
    progress_clear();
    r = explain_restart(r, "no-such-profile", error);
    /* The command may have ended while the daemon was awaited. */
    wait_once(session, -1, 0);
    if (!session->child.running)
        return r;

    if (r != -EPIPE)
        notice("%s\nWaiting for %s, which runs on unmeasured.", error->message, session->options->command[0]);
    await_command(session);
    return EXIT_OWN_FAILURE;
}
