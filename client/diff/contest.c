/* Each run has a profile of its own. Between two profiles the daemon would close its counters, detach the
 * probe and calibrate anew, so one more profile, the anchor, keeps all that as it is from the first run to
 * the last. */
#include "client/diff/contest.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "client/link/origin.h"
#include "client/link/request.h"
#include "client/output/progress.h"
#include "lib/util/text.h"

#define SEPARATOR ":::"
/* Of what a command that failed wrote to standard error. */
#define LAST_WORDS_BYTES 2000

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

static int split_commands(Contest *contest, const Options *options, Error *error) {
    char **words = options->command;
    size_t n_separators = 0;
    size_t n_old = 0;
    size_t count = 0;

    for (; words && words[count]; count++)
        if (strcmp(words[count], SEPARATOR) == 0) {
            n_separators++;
            n_old = count;
        }
    if (n_separators != 1 || n_old == 0 || n_old + 1 == count)
        return error_set(error, EINVAL, "usage", "expected two commands: -- OLD... " SEPARATOR " NEW...");

    contest->old_command = calloc(n_old + 1, sizeof(char *));
    if (!contest->old_command)
        return error_no_memory(error);
    contest->sides[BEFORE] = contest->sides[AFTER] = *options;
    contest->sides[BEFORE].command = memcpy(contest->old_command, words, n_old * sizeof(char *));
    contest->sides[AFTER].command = words + n_old + 1;
    return 0;
}

static int drop_anchor(Contest *contest, const Options *options, Error *error) {
    static char *const never_run[] = {"true", NULL};
    Session *session = &contest->session;
    const Options counters = {
        .given = OPTION_BIT(OPTION_FREQUENCY),
        .events = options->events,
        .arguments = options->arguments,
        .exclude = options->exclude,
        .cpus = options->cpus,
        .pins = options->pins,
    };

    /* It needs no calibration, and an anchor would attach the probe that it is meant to do without. */
    if (options->measure && strcmp(options->measure, "none") == 0)
        return 0;
    return child_start(&contest->idle, never_run[0], never_run, NULL, &session->signals, error)
               ?: own_profile_create(&contest->anchor, &session->connection, &counters, 0, contest->idle.pid,
                                     error);
}

int contest_open(Contest *contest, const Options *options, Error *error) {
    Options no_command = *options;
    no_command.command = NULL;

    int r = split_commands(contest, options, error);
    /* --prepare may be what makes the programs. */
    for (Side side = 0; r == 0 && !options->prepare && side < SIDE_COUNT; side++)
        r = session_choose(&contest->session, &contest->sides[side], error);
    if (r == 0)
        r = session_open(&contest->session, &no_command, error);
    contest->session.options = &contest->sides[BEFORE];
    return r < 0 ? r : drop_anchor(contest, options, error);
}

void contest_done(Contest *contest) {
    own_profile_done(&contest->anchor);
    session_done(&contest->session);
    child_done(&contest->idle);
    free(contest->old_command);
}

/* Shows the end of what it wrote to standard error. */
static int command_failed(const Session *session, const char *what, int status, Error *error) {
    char text[LAST_WORDS_BYTES + 1] = "";
    const int fd = session->streams[STDERR_FILENO];
    const off_t size = lseek(fd, 0, SEEK_END);

    progress_clear();
    if (pread(fd, text, LAST_WORDS_BYTES, MAX(size - LAST_WORDS_BYTES, 0)) > 0 && *text_trim(text))
        notice("%s wrote:\n%s", what, text);
    return error_set(error, ECHILD, "command-failed", "%s failed with status %d, so nothing is compared",
                     what, status);
}

static int prepare(Contest *contest, Side side, Error *error) {
    Session *session = &contest->session;
    char *const argv[] = {"sh", "-c", (char *)contest->sides[side].prepare, "sh", (char *)side_names[side],
                          NULL};

    const int status = session_run_unmeasured(session, "/bin/sh", argv, error);
    if (status <= 0 || session_is_interrupted(session))
        return MIN(status, 0);
    return command_failed(session, "--prepare", status, error);
}

static int fetch(const Session *session, Report **ret, Error *error) {
    CLEANUP(buffer_done) Buffer path = {0};
    CLEANUP(report_freep) Report *settled = NULL;

    session_report_path(session, false, &path);
    return session_settle(session, &settled, error)
               ?: report_fetch(&session->connection, &path, ret, error)
                      ?: origin_record(*ret, session->options, error);
}

static int measure(Contest *contest, Side side, Report **ret, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;
    Session *session = &contest->session;
    char what[32];

    int r = session_choose(session, &contest->sides[side], error);
    if (r == 0)
        r = session_prepare(session, key_list_mask(&session->options->by), error);
    if (r == 0)
        r = session_start(session, error);
    if (r < 0)
        return r;

    r = session_delay(session, error);
    session_wait(session, -1, NO_DEADLINE);
    if (r == 0 && !session_is_interrupted(session))
        r = fetch(session, &report, error);
    const int status = session_finish(session);
    if (session_is_interrupted(session))
        return 0;

    snprintf(what, sizeof(what), "the %s command", side_names[side]);
    if (status != 0)
        return command_failed(session, what, status, error);
    *ret = TAKE_PTR(report);
    return explain_restart(r, "no-such-profile", error);
}

int contest_run(Contest *contest, Side side, Report **ret, Error *error) {
    Session *session = &contest->session;
    /* Every run gets the same input, and none pays for a terminal. */
    AUTO_CLOSE const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE const int log = null < 0 ? -1 : memfd_create("stderr", MFD_CLOEXEC);
    if (log < 0)
        return error_set(error, errno, "no-resources", "cannot open the command's streams: %s",
                         strerror(errno));

    const int streams[] = {null, null, log};
    session->streams = streams;
    int r = contest->sides[side].prepare ? prepare(contest, side, error) : 0;
    if (r == 0 && !session_is_interrupted(session))
        r = measure(contest, side, ret, error);
    session->streams = NULL;
    return r;
}
