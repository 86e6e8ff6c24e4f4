/* The benchmark's workloads. It stays up while tools are attached to it and taken away, reads a line such
 * as "getppid 200000 1" for each piece of work, and answers with the ns that one operation took. */

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/util/clock.h"
#include "lib/util/macros.h"

/* A figure is the median of so many batches, which leaves out the interruptions that hit a few. */
#define BATCHES 25
#define THREADS_MAX 1024
#define SMALL_STACK ((size_t)256 * 1024)
#define SMALL_READ 64
#define LARGE_READ 65536
#define LARGE_EVERY 100
#define PAGE 4096
#define COLD_PAGES_MAX 4096

typedef void (*Operation)(void);

typedef struct Worker {
    pthread_t thread;
    int cpu;
    long count;
    double ns;
} Worker;

static cpu_set_t allowed;
static pthread_barrier_t barrier;
static sem_t started;
static int there[2];
static int back[2];

static int compare(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

static double time_operation(Operation operation, long count) {
    const long each = count / BATCHES;
    double batches[BATCHES];

    for (size_t batch = 0; batch < BATCHES; batch++) {
        const uint64_t start = monotonic_ns();
        for (long i = 0; i < each; i++)
            operation();
        batches[batch] = (double)(monotonic_ns() - start) / (double)each;
    }
    qsort(batches, BATCHES, sizeof(double), compare);
    return batches[BATCHES / 2];
}

/* To the Nth CPU from the last. */
static void pin(int n) {
    cpu_set_t one;

    CPU_ZERO(&one);
    for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && n >= 0; cpu--)
        if (CPU_ISSET(cpu, &allowed) && n-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
}

static void call_getppid(void) {
    syscall(SYS_getppid);
}

static void *getppid_thread(void *argument) {
    Worker *worker = argument;
    pin(worker->cpu);
    pthread_barrier_wait(&barrier);
    worker->ns = time_operation(call_getppid, worker->count);
    return NULL;
}

/* `threads` at once, each on a CPU of its own. */
static double run_getppid(long count, long threads) {
    static Worker workers[THREADS_MAX];
    double sum = 0;

    threads = MIN(threads, THREADS_MAX);
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (int i = 0; i < threads; i++) {
        workers[i] = (Worker){.cpu = i, .count = count};
        if (i > 0 && pthread_create(&workers[i].thread, NULL, getppid_thread, &workers[i]) != 0)
            errx(1, "cannot start a thread");
    }
    getppid_thread(&workers[0]);
    for (int i = 0; i < threads; i++) {
        if (i > 0)
            pthread_join(workers[i].thread, NULL);
        sum += workers[i].ns;
    }
    pthread_barrier_destroy(&barrier);
    return sum / (double)threads;
}

static void *echo_thread(void *argument UNUSED) {
    char byte = 0;
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        continue;
    return NULL;
}

static void round_trip(void) {
    char byte = 0;
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
        err(1, "pipe");
}

/* Two threads on one CPU: four calls and two switches a trip. */
static double run_pingpong(long count, long unused UNUSED) {
    pthread_t echo;

    pin(0);
    if (pipe(there) < 0 || pipe(back) < 0 || pthread_create(&echo, NULL, echo_thread, NULL) != 0)
        errx(1, "cannot start a thread");
    const double ns = time_operation(round_trip, count);
    close(there[1]);
    pthread_join(echo, NULL);
    close(there[0]);
    close(back[0]);
    close(back[1]);
    return ns;
}

static void fork_and_exec(void) {
    const pid_t child = fork();
    if (child == 0) {
        execl("/bin/true", "true", NULL);
        _exit(127);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        err(1, "fork");
}

static double run_spawn(long count, long unused UNUSED) {
    pin(0);
    return time_operation(fork_and_exec, count);
}

/* Small reads with a large one at a fixed period, which fixed-period sampling would always or never see. */
static double run_mix(long count, long unused UNUSED) {
    static char buffer[LARGE_READ];
    AUTO_CLOSE const int zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    const uint64_t start = monotonic_ns();

    for (long i = 0; i < count; i++)
        if (pread(zero, buffer, i % LARGE_EVERY == 0 ? LARGE_READ : SMALL_READ, 0) < 0)
            err(1, "pread");
    return (double)(monotonic_ns() - start) / (double)count;
}

/* getppid, no more often than `rate` a second. */
static double run_paced(long count, long rate) {
    const uint64_t start = monotonic_ns();

    for (long i = 0; i < count; i++) {
        while ((monotonic_ns() - start) * (uint64_t)rate < (uint64_t)i * NS_PER_SECOND)
            continue;
        call_getppid();
    }
    return (double)(monotonic_ns() - start) / (double)count;
}

/* So many bursts of getppid, four a second. */
static double run_bursts(long count, long calls) {
    for (long burst = 0; burst < count; burst++) {
        const uint64_t end = monotonic_ns() + NS_PER_SECOND / 4;
        for (long i = 0; i < calls; i++)
            call_getppid();
        usleep((useconds_t)((MAX(end, monotonic_ns() + NS_PER_US) - monotonic_ns()) / NS_PER_US));
    }
    return 0;
}

/* Three cheap calls in turn, with so many pages touched before each. */
static double run_cold(long count, long pages) {
    static volatile char memory[COLD_PAGES_MAX][PAGE];
    static char buffer[PAGE];
    AUTO_CLOSE const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

    for (long i = 0; i < 3 * count; i++) {
        for (long page = 0; page < MIN(pages, COLD_PAGES_MAX); page++)
            memory[page][page * 64 % PAGE]++;
        const long result = i % 3 == 0   ? lseek(file, 0, SEEK_SET)
                            : i % 3 == 1 ? syscall(SYS_faccessat, AT_FDCWD, "/usr", F_OK)
                                         : pread(file, buffer, sizeof(buffer), 0);
        if (result < 0)
            err(1, "a cold call");
    }
    return 0;
}

static void *resting_thread(void *argument UNUSED) {
    call_getppid();
    sem_post(&started);
    pause();
    return NULL;
}

/* More threads that make one getppid and stay. */
static double run_threads(long count, long unused UNUSED) {
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    sem_init(&started, 0, 0);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, resting_thread, NULL) != 0)
            errx(1, "cannot start a thread");
        sem_wait(&started);
    }
    return 0;
}

static void *churning_thread(void *argument UNUSED) {
    call_getppid();
    return NULL;
}

/* Short processes, each making `calls` getppid, and as many short threads making one. */
static double run_churn(long count, long calls) {
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        const pid_t child = fork();
        for (long call = 0; child == 0 && call < calls; call++)
            call_getppid();
        if (child == 0)
            _exit(0);
        if (child < 0 || waitpid(child, NULL, 0) < 0 ||
            pthread_create(&thread, NULL, churning_thread, NULL) != 0)
            err(1, "fork");
        pthread_join(thread, NULL);
    }
    return 0;
}

static double run_command(char *command) {
    char *const words[] = {"sh", "-c", command, NULL};
    const uint64_t start = monotonic_ns();
    int status = 0;
    pid_t child = 0;

    if (posix_spawnp(&child, "sh", NULL, NULL, words, environ) != 0 || waitpid(child, &status, 0) < 0 ||
        status != 0)
        errx(1, "this failed: %s", command);
    return (double)(monotonic_ns() - start);
}

static double run_line(char *line) {
    static const struct {
        const char *name;
        double (*run)(long count, long argument);
    } works[] = {
        {"getppid", run_getppid}, {"pingpong", run_pingpong}, {"spawn", run_spawn},
        {"mix", run_mix},         {"paced", run_paced},       {"threads", run_threads},
        {"churn", run_churn},     {"bursts", run_bursts},     {"cold", run_cold},
    };
    char *rest = line;
    const char *name = strsep(&rest, " ");

    if (rest && strcmp(name, "run") == 0)
        return run_command(rest);
    for (size_t i = 0; rest && i < ARRAY_SIZE(works); i++)
        if (strcmp(name, works[i].name) == 0) {
            const long count = strtol(rest, &rest, 10);
            return works[i].run(count, strtol(rest, NULL, 10));
        }
    errx(2, "unknown work '%s'", name);
}

int main(void) {
    char line[4096];

    sched_getaffinity(0, sizeof(allowed), &allowed);
    while (fgets(line, sizeof(line), stdin)) {
        printf("%.3f\n", run_line(line));
        fflush(stdout);
        sched_setaffinity(0, sizeof(allowed), &allowed);
    }
    return 0;
}
