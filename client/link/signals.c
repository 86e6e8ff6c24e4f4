#include "client/link/signals.h"

#include <string.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>

#include "lib/util/clock.h"

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_catch(Signals *signals, Error *error) {
    /* A script's background jobs ignore SIGINT, yet `kill -INT` is how scripts stop perf. nohup is obeyed. */
    sigemptyset(&signals->caught);
    sigaddset(&signals->caught, SIGINT);
    sigaddset(&signals->caught, SIGTERM);
    sigaddset(&signals->caught, SIGQUIT);
    if (!is_ignored(SIGHUP))
        sigaddset(&signals->caught, SIGHUP);

    signals->fd = signalfd(-1, &signals->caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return error_set(error, errno, "no-resources", "cannot wait for signals: %s", strerror(errno));

    sigset_t blocked = signals->caught;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &signals->original_mask);
    return 0;
}

void signals_done(Signals *signals) {
    sigset_t broken_pipe;

    if (signals->fd < 0)
        return;
    closep(&signals->fd);
    signals->fd = -1;

    /* The others stay blocked: a late Ctrl-C must not replace the exit status. */
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_UNBLOCK, &broken_pipe, NULL);
}

static void take_signal(Signals *signals) {
    struct signalfd_siginfo info;

    if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
        return;
    if (signals->received == 0)
        signals->received_ns = monotonic_ns();
    signals->received = (int)info.ssi_signo;

    /* The terminal signals the whole process group, so the command has had that one. */
    if (signals->command >= 0 && (info.ssi_code != SI_KERNEL || signals->received == SIGHUP))
        pidfd_send_signal(signals->command, signals->received, NULL, 0);
}

void signals_wait(Signals *signals, struct pollfd *fds, size_t n_fds, uint64_t deadline) {
    struct pollfd all[1 + SIGNALS_WAIT_MAX] = {{.fd = signals->fd, .events = POLLIN}};
    for (size_t i = 0; i < n_fds; i++)
        all[1 + i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};

    const uint64_t now = monotonic_ns();
    const uint64_t left = deadline - MIN(deadline, now);
    const struct timespec timeout = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
    ppoll(all, 1 + n_fds, deadline == NO_DEADLINE ? NULL : &timeout, NULL);
    for (size_t i = 0; i < n_fds; i++)
        fds[i].revents = all[1 + i].revents;
    if (all[0].revents)
        take_signal(signals);
}
