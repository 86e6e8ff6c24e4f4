/* A workload with known counts. Its arguments are steps, run in order:
 *
 *     calls hold open 10000 1000 getppid 500 hold
 *
 * Files are opened before the first step, so after a `hold` it makes only the calls in the table below. */

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/util/macros.h"
#include "tests/workloads/hold.h"

#define MAX_BYTES (1L << 20)

typedef struct Step {
    const char *name;
    int n_arguments;
    void (*run)(char *const *arguments);
    const char *help;
} Step;

typedef struct Worker {
    pthread_t thread;
    long number;
    long calls;
    long syscall;
} Worker;

static char buffer[MAX_BYTES];
static int zero_fd;
static int null_fd;

static long number(const char *text) {
    char *end;
    const long value = strtol(text, &end, 0);
    if (end == text || *end != '\0' || value < 0)
        errx(2, "'%s' is not a count", text);
    return value;
}

static size_t byte_count(const char *text) {
    const long bytes = number(text);
    if (bytes > MAX_BYTES)
        errx(2, "%ld bytes is more than the buffer's %ld", bytes, MAX_BYTES);
    return bytes;
}

static void repeat_syscall(long syscall_number, long count) {
    for (long i = 0; i < count; i++)
        syscall(syscall_number, 0, 0, 0, 0, 0, 0);
}

/* Huge pages are refused, so that each page takes a fault of its own. */
static char *map_fresh(size_t size) {
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static void read_zeros(char *into, size_t size) {
    if (pread(zero_fd, into, size, 0) != (ssize_t)size)
        err(1, "pread");
}

static void step_hold(UNUSED char *const *arguments) {
    hold();
}

static void step_open(char *const *arguments) {
    const long count = number(arguments[0]);
    const long failures = number(arguments[1]);

    for (long i = 0; i < count; i++) {
        const bool fail = (i + 1) * failures / count != i * failures / count;
        const int fd = openat(AT_FDCWD, fail ? "/dev/pmusys-missing" : "/dev/null", O_RDONLY);
        if ((fd < 0) != fail)
            err(1, "openat");
        if (fd >= 0)
            close(fd);
    }
}

static void step_getppid(char *const *arguments) {
    repeat_syscall(SYS_getppid, number(arguments[0]));
}

static void step_syscall(char *const *arguments) {
    repeat_syscall(number(arguments[1]), number(arguments[0]));
}

static void step_access(char *const *arguments) {
    for (long left = number(arguments[0]); left > 0; left--)
        if (syscall(SYS_faccessat, AT_FDCWD, "/dev/null", R_OK) < 0)
            err(1, "faccessat");
}

static void step_fcntl(char *const *arguments) {
    for (long left = number(arguments[0]); left > 0; left--)
        syscall(SYS_fcntl, null_fd, number(arguments[1]), 0);
}

static void step_pread(char *const *arguments) {
    const size_t size = byte_count(arguments[1]);

    memset(buffer, 1, size);
    for (long left = number(arguments[0]); left > 0; left--)
        read_zeros(buffer, size);
}

static void step_pread_fresh(char *const *arguments) {
    const size_t size = number(arguments[1]) * getpagesize();

    for (long left = number(arguments[0]); left > 0; left--) {
        char *pages = map_fresh(size);
        read_zeros(pages, size);
        munmap(pages, size);
    }
}

static void step_touch(char *const *arguments) {
    const size_t page_size = getpagesize();
    const size_t size = number(arguments[0]) * page_size;
    volatile char *pages = map_fresh(size);

    for (size_t offset = 0; offset < size; offset += page_size) {
        pages[offset] = 1;
        repeat_syscall(SYS_getppid, 1);
    }
}

static void step_fault(char *const *arguments) {
    const size_t size = number(arguments[0]) * getpagesize();
    memset(map_fresh(size), 1, size);
}

static void step_write(char *const *arguments) {
    const size_t size = byte_count(arguments[1]);

    for (long left = number(arguments[0]); left > 0; left--)
        if (write(null_fd, buffer, size) != (ssize_t)size)
            err(1, "write");
}

static void step_sleep(char *const *arguments) {
    const long microseconds = number(arguments[1]);
    const struct timespec length = {microseconds / 1000000, microseconds % 1000000 * 1000};

    for (long left = number(arguments[0]); left > 0; left--)
        syscall(SYS_nanosleep, &length, NULL);
}

static void step_spin(char *const *arguments) {
    for (long left = number(arguments[0]); left > 0; left--)
        __asm__ volatile("");
}

static void *worker_run(void *argument) {
    const Worker *worker = argument;
    char name[32];

    snprintf(name, sizeof(name), "worker-%ld", worker->number);
    prctl(PR_SET_NAME, name);
    repeat_syscall(worker->syscall, worker->calls);
    return NULL;
}

/* worker-K makes `calls` + K * `more` of them. */
static void run_workers(long count, long syscall_number, long calls, long more) {
    AUTO_FREE Worker *workers = calloc(count + 1, sizeof(Worker));
    if (!workers)
        err(1, "calloc");

    for (long i = 0; i < count; i++) {
        workers[i] = (Worker){.number = i + 1, .calls = calls + (i + 1) * more, .syscall = syscall_number};
        errno = pthread_create(&workers[i].thread, NULL, worker_run, &workers[i]);
        if (errno != 0)
            err(1, "pthread_create");
    }
    for (long i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

static void step_threads(char *const *arguments) {
    run_workers(number(arguments[0]), SYS_getppid, 0, number(arguments[1]));
}

static void step_crowd(char *const *arguments) {
    run_workers(number(arguments[0]), number(arguments[2]), number(arguments[1]), 0);
}

static void step_fork(char *const *arguments) {
    for (long left = number(arguments[0]); left > 0; left--) {
        const pid_t child = fork();
        if (child == 0) {
            repeat_syscall(SYS_getppid, number(arguments[1]));
            _exit(0);
        }
        if (child < 0 || waitpid(child, NULL, 0) < 0)
            err(1, "fork");
    }
}

static void step_name(char *const *arguments) {
    prctl(PR_SET_NAME, arguments[0]);
}

static void step_exit(char *const *arguments) {
    _exit((int)number(arguments[0]));
}

static const Step steps[] = {
    {"hold", 0, step_hold, ": stop until SIGCONT"},
    {"open", 2, step_open, "N M: N openat of which M fail with ENOENT, and N - M close"},
    {"getppid", 1, step_getppid, "N"},
    {"syscall", 2, step_syscall, "N NUMBER: N calls of that number, with all arguments 0"},
    {"access", 1, step_access, "N: N faccessat"},
    {"fcntl", 2, step_fcntl, "N COMMAND: N fcntl on /dev/null, with the argument 0"},
    {"pread", 2, step_pread, "N BYTES: N pread64 into memory that takes no fault"},
    {"pread-fresh", 2, step_pread_fresh, "N PAGES: N each of mmap, madvise, pread64 (PAGES faults), munmap"},
    {"touch", 1, step_touch, "N: N page faults outside any call, with a getppid after each"},
    {"fault", 1, step_fault, "N: an mmap, a madvise, and N page faults outside any call"},
    {"write", 2, step_write, "N BYTES: N write to /dev/null"},
    {"sleep", 2, step_sleep, "N MICROSECONDS: N nanosleep"},
    {"spin", 1, step_spin, "N: N turns of an empty loop"},
    {"threads", 2, step_threads, "T N: T threads at once; worker-K makes K * N getppid, for K from 1"},
    {"crowd", 3, step_crowd, "T N NUMBER: T threads at once, each making N calls of that number"},
    {"fork", 2, step_fork, "P N: P children, one after another, each making N getppid"},
    {"name", 1, step_name, "TEXT: set comm"},
    {"exit", 1, step_exit, "STATUS"},
};

static const Step *step_find(const char *name, int n_available) {
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
        if (strcmp(steps[i].name, name) == 0 && steps[i].n_arguments <= n_available)
            return &steps[i];

    for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
        fprintf(stderr, "  %s %s\n", steps[i].name, steps[i].help);
    errx(2, "'%s' is not one of these steps, or lacks an argument", name);
}

int main(int argc, char **argv) {
    zero_fd = open("/dev/zero", O_RDONLY);
    null_fd = open("/dev/null", O_WRONLY);
    if (zero_fd < 0 || null_fd < 0)
        err(1, "open");

    for (int i = 1; i < argc;) {
        const Step *step = step_find(argv[i], argc - i - 1);
        step->run(&argv[i + 1]);
        i += 1 + step->n_arguments;
    }
    return 0;
}
