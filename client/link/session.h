#pragma once

#include "client/link/child.h"
#include "client/link/own-profile.h"
#include "client/output/output.h"
#include "lib/report/report.h"

/* What `stat`, `trace` and `compare` share: a daemon, and for each run a profile over a target whose end they
 * await.
 *
 *     session_open, then for each run: session_prepare, session_start, session_wait..., session_finish */
typedef struct Session {
    const Options *options;
    Signals signals;
    Connection connection;
    Output output;
    char *program;
    const int *streams; /* for the command: see child_start() */

    OwnProfile profile;
    Child child;
    uint64_t started; /* by monotonic_ns() */
    bool is_delayed;  /* the mark at the end of --delay is set */
    size_t n_ended;   /* of the -p and then the -t targets */
    int target_fd;    /* a pidfd of the next of them */
} Session;

#define SESSION_INIT ((Session){.signals = SIGNALS_INIT, .child = CHILD_INIT, .target_fd = -1})

typedef enum SessionEvent {
    SESSION_TIMEOUT,
    SESSION_READABLE,
    SESSION_ENDED, /* by the target, --duration or a signal */
} SessionEvent;

/* Whether the command is what is measured. With -a, -p, -t, -G, --unit or -C it only sets the time. */
bool session_measures_command(const Options *options);

/* Whether a signal has asked pmusys to stop. */
bool session_is_interrupted(const Session *session);

/* The options with the defaults of the commands that make reports. It borrows their lists. */
Options session_options_for_reports(const Options *given);

int session_open(Session *session, const Options *options, Error *error);
void session_done(Session *session);

/* The options of the runs that follow. Fails if their command cannot be found. */
int session_choose(Session *session, const Options *options, Error *error);
/* Between two runs. It does not wait for descendants. Returns the exit status, or a negative errno. */
int session_run_unmeasured(Session *session, const char *program, char *const *argv, Error *error);

/* Makes the profile, with the command held before its execve. */
int session_prepare(Session *session, KeyMask keys, Error *error);
/* Call it late, so that a file is not written over by a run that cannot start. */
int session_open_output(Session *session, Error *error);
/* Lets the command run. */
int session_start(Session *session, Error *error);
/* Waits out --delay. Fails if the run ends first. */
int session_delay(Session *session, Error *error);
/* Passes signals on to the command while it waits. `fd` may be -1. */
SessionEvent session_wait(Session *session, int fd, uint64_t deadline);
/* Starts `path` afresh as that of the run's report, less its --delay. A report that is to be merged must not
 * be `limited`, or a row near the limit would lack some runs. */
void session_report_path(const Session *session, bool limited, Buffer *path);
/* A report with one row, for its `totals`. */
int session_totals(const Session *session, Report **ret, Error *error);
/* A process is reaped a moment before its last switch, which ends its exit_group. This waits for that,
 * and then gives session_totals(). */
int session_settle(const Session *session, Report **ret, Error *error);
/* Ends the profile and a command that is still running. Returns the status to exit with. */
int session_finish(Session *session);
/* Takes the result of a failed run. A command is not lost with the measurement: the error is shown at once,
 * and the command is awaited. Returns as Command.run does. */
int session_fail(Session *session, int r, Error *error);
