#include "client/link/private-daemon.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sysexits.h>

#include "client/output/format.h"

static bool own_path(char path[static PATH_MAX]) {
    const ssize_t n = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[MAX(n, 0)] = '\0';
    return n > 0;
}

int daemon_program_find(char **ret, Error *error) {
    static const char *const beside[] = {"../daemon/pmusysd", "../sbin/pmusysd", "pmusysd"};
    char self[PATH_MAX];
    char candidate[PATH_MAX * 2];

    const char *path = getenv("PMUSYSD");
    if (path && !*path)
        path = NULL;
    if (!path && own_path(self)) {
        const int directory = (int)(strrchr(self, '/') - self);
        for (size_t i = 0; i < ARRAY_SIZE(beside) && !path; i++) {
            snprintf(candidate, sizeof(candidate), "%.*s/%s", directory, self, beside[i]);
            if (access(candidate, X_OK) == 0)
                path = candidate;
        }
    }
    if (!path)
        path = PMUSYSD_PATH;

    if (access(path, X_OK) < 0)
        return error_set(error, ENOENT, "no-daemon",
                         "cannot run %s: %s. Install pmusysd, or set PMUSYSD to its path.", path,
                         strerror(errno));
    *ret = strdup(path);
    return *ret ? 0 : error_no_memory(error);
}

/* Whether a daemon started from here has a chance. If it needs more, it says so itself. */
static bool may_load_probe(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return geteuid() == 0 || (syscall(SYS_capget, &header, sets) == 0 &&
                              ((sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) ||
                               (sets[CAP_TO_INDEX(CAP_BPF)].effective & CAP_TO_MASK(CAP_BPF))));
}

static int needs_root(const Options *options, Error *error) {
    CLEANUP(buffer_done) Buffer line = {0};
    char self[PATH_MAX];

    /* sudo has a PATH of its own. */
    const bool by_name = !own_path(self) || strcmp(self, "/usr/bin/pmusys") == 0;
    format_shell_word(&line, by_name || strchr(options->argv[0], '/') ? options->argv[0] : self);
    for (char **word = options->argv + 1; *word; word++) {
        buffer_add(&line, " ");
        format_shell_word(&line, *word);
    }

    static const char cause[] = "no pmusysd is running, and it takes root to start one.";
    if (line.length > sizeof(error->message) - sizeof(cause) - 32)
        return error_set(error, EPERM, "not-permitted", "%s Run the same command with sudo.", cause);
    return error_set(error, EPERM, "not-permitted", "%s Run:\n  sudo %s", cause, buffer_text(&line));
}

/* The kernel picks an abstract address, so there is no file to leave behind. */
static int listen_anywhere(Connection *connection, Error *error) {
    struct sockaddr *address = (struct sockaddr *)&connection->address;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    connection->address = (struct sockaddr_un){.sun_family = AF_UNIX};
    connection->address_length = sizeof(connection->address);
    if (fd < 0 || bind(fd, address, sizeof(sa_family_t)) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, address, &connection->address_length) < 0)
        return error_set(error, errno, "no-resources", "cannot make a socket for a private pmusysd: %s",
                         strerror(errno));
    return TAKE_FD(fd);
}

static _Noreturn void exec_daemon(const char *program, int listener, pid_t parent) {
    char number[16];
    sigset_t none;

    /* In a session of its own, it gets neither Ctrl-C nor Ctrl-Z. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || setsid() < 0)
        _exit(EX_OSERR);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    const int inherited = fcntl(listener, F_DUPFD, STDERR_FILENO + 1);
    const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
    }
    /* These would be meant for the service that pmusys is a part of. */
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");

    snprintf(number, sizeof(number), "%d", inherited);
    execl(program, "pmusysd", "--private", number, NULL);
    fprintf(stderr, "pmusys: cannot run %s: %s\n", program, strerror(errno));
    _exit(EX_UNAVAILABLE);
}

static int start(Connection *connection, Error *error) {
    AUTO_FREE char *program = NULL;
    int r = daemon_program_find(&program, error);
    if (r < 0)
        return r;
    const int listener = listen_anywhere(connection, error);
    if (listener < 0)
        return listener;

    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid == 0)
        exec_daemon(program, listener, parent);
    /* With the daemon holding the only copy, its death ends the wait below. */
    closep(&listener);
    if (pid < 0)
        return error_set(error, errno, "no-resources", "cannot start a private pmusysd: %s", strerror(errno));
    connection->private_pid = pid;

    r = connection_request(connection, "GET", "/v1/profiles", NULL, NULL, error);
    if (r != -ECONNRESET)
        return r;

    int status = 0;
    waitpid(pid, &status, 0);
    connection->private_pid = 0;
    const bool refused = WIFEXITED(status) && WEXITSTATUS(status) == EX_NOPERM;
    return error_set(error, ECONNRESET, refused ? "not-permitted" : "no-daemon",
                     "the private pmusysd did not start. See 'pmusys doctor'.");
}

int connection_init_or_start(Connection *connection, const Options *options, Error *error) {
    const int r = connection_init(connection, options, error);
    if (r < 0)
        return r;

    if (!connection_asks_for_private(connection)) {
        AUTO_CLOSE const int fd = connection_connect(connection, error);
        if (fd >= 0)
            return 0;
        if (connection->chosen || (fd != -ENOENT && fd != -ECONNREFUSED))
            return fd;
    }
    return may_load_probe() ? start(connection, error) : needs_root(options, error);
}
