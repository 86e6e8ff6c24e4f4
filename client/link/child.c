/* Between pmusys and the command stands a keeper, which adopts the command's orphans. It has no other
 * children, as pmusys may (a private daemon, a shell's process substitution), so when it has none left the
 * last descendant has ended. Down a pipe it sends the command's PID, then its wait status, then EOF. */
#include "client/link/child.h"

#include <fcntl.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/util/exit-status.h"

typedef struct Launch {
    const char *program;
    char *const *argv;
    const int *streams;
    const Signals *signals;
    pid_t client;
    int gate;
    int news;
} Launch;

static void send_number(int fd, int number) {
    if (write(fd, &number, sizeof(number)) != sizeof(number))
        _exit(EXIT_OWN_FAILURE);
}

static bool receive_number(int fd, int *ret) {
    return TEMP_FAILURE_RETRY(read(fd, ret, sizeof(*ret))) == sizeof(*ret);
}

static _Noreturn void run_command(const Launch *launch, const struct sigaction *on_child) {
    int go;

    sigaction(SIGCHLD, on_child, NULL);
    if (!receive_number(launch->gate, &go))
        _exit(EXIT_OWN_FAILURE);
    for (int fd = 0; launch->streams && fd <= STDERR_FILENO; fd++)
        if (dup2(launch->streams[fd], fd) < 0)
            _exit(EXIT_OWN_FAILURE);
    sigprocmask(SIG_SETMASK, &launch->signals->original_mask, NULL);
    /* Given a path, execvp() searches nothing, but still hands a script with no "#!" to the shell. */
    execvp(launch->program, launch->argv);
    send_number(launch->gate, errno);
    _exit(EXIT_CANNOT_RUN);
}

static _Noreturn void run_keeper(const Launch *launch) {
    struct sigaction on_child;
    sigset_t awaited = launch->signals->caught;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != launch->client ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        _exit(EXIT_OWN_FAILURE);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, NULL);

    const pid_t command = fork();
    if (command == 0)
        run_command(launch, &on_child);
    send_number(launch->news, command < 0 ? -errno : command);
    close(launch->gate);

    for (;;) {
        int status;
        siginfo_t info;
        const pid_t ended = waitpid(-1, &status, WNOHANG | __WALL);
        if (ended < 0)
            _exit(0);
        if (ended == command)
            send_number(launch->news, status);
        /* What the command sends to its parent is meant for pmusys. */
        if (ended == 0 && sigwaitinfo(&awaited, &info) > 0 && info.si_signo != SIGCHLD &&
            info.si_pid == command)
            kill(launch->client, info.si_signo);
    }
}

static int cannot_start(const char *program, int errnum, Error *error) {
    return error_set(error, errnum, "no-resources", "cannot start %s: %s", program, strerror(errnum));
}

int child_start(Child *child, const char *program, char *const *argv, const int *streams,
                const Signals *signals, Error *error) {
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return cannot_start(program, errno, error);
    child->gate = ends[0];
    AUTO_CLOSE const int gate = ends[1];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return cannot_start(program, errno, error);
    child->news = ends[0];

    const Launch launch = {program, argv, streams, signals, getpid(), gate, ends[1]};
    child->keeper = fork();
    if (child->keeper == 0) {
        close(child->gate);
        close(child->news);
        run_keeper(&launch);
    }
    closep(&launch.news);
    if (child->keeper < 0)
        return cannot_start(program, errno, error);

    int pid = -ECHILD;
    if (!receive_number(child->news, &pid) || pid < 0)
        return cannot_start(program, -pid, error);
    child->pid = pid;
    child->pidfd = pidfd_open(pid, 0);
    return child->pidfd < 0 ? cannot_start(program, errno, error) : 0;
}

int child_release(Child *child) {
    AUTO_CLOSE const int gate = TAKE_FD(child->gate);
    int errnum = 0;

    /* If it has been killed, the keeper says so. */
    if (send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL) > 0 && receive_number(gate, &errnum))
        return -errnum;
    child->running = true;
    child->has_descendants = true;
    return 0;
}

void child_read_news(Child *child) {
    int status;

    if (receive_number(child->news, &status))
        child->status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    else {
        if (child->running) /* the keeper was killed */
            child->status = EXIT_OWN_FAILURE;
        child->has_descendants = false;
    }
    child->running = false;
}

void child_signal(const Child *child, int number) {
    if (child->running)
        pidfd_send_signal(child->pidfd, number, NULL, 0);
}

void child_done(Child *child) {
    const bool held = child->gate >= 0;

    closep(&child->gate);
    if (child->keeper > 0) {
        /* A held command exits as its gate closes, and the keeper reaps it. */
        if (!held && child->has_descendants)
            kill(child->keeper, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child->keeper, NULL, 0));
    }
    closep(&child->news);
    closep(&child->pidfd);
    *child = CHILD_INIT;
}
