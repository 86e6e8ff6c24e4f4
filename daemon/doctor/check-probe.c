/* The self-test: the real probe, scoped to a child whose calls and page faults are known. Its crowd of
 * threads shares one CPU, so that the kernel preempts them wherever it can. */

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/bpf/tracepoints.h"
#include "daemon/doctor/checkup.h"
#include "daemon/profile/profile-set.h"
#include "daemon/report/build.h"
#include "lib/util/parse.h"

#define N_CALLS 1000U
#define N_ERRORS 100U
#define N_PAGES 64U
#define N_THREADS 16U
#define N_CROWD_CALLS 10000U /* by each */

#define LISTENING_US 200000

#define NAME "self-test"
#define FIX_REPORT "If no check above explains this, it is a fault in pmusys: report it with this output."

typedef struct Child {
    pid_t pid;
    int release; /* it starts when this is closed */
} Child;

typedef struct Counted {
    double calls;
    double errors;
    double faults;
    double crowd_calls;
    double crowd_lost;
    const char *attachment;
    /* Of the tracepoints. */
    double floor_ns;
    double calls_a_second;
    double share;
    bool are_shared;
} Counted;

static void *crowd_call(void *barrier) {
    pthread_barrier_wait(barrier);
    for (unsigned i = 0; i < N_CROWD_CALLS; i++)
        syscall(SYS_getppid);
    return NULL;
}

static bool crowd_run(void) {
    pthread_t threads[N_THREADS];
    pthread_barrier_t barrier;
    cpu_set_t here = {0};

    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof(here), &here);
    pthread_barrier_init(&barrier, NULL, N_THREADS);
    for (unsigned i = 0; i < N_THREADS; i++)
        if (pthread_create(&threads[i], NULL, crowd_call, &barrier) != 0)
            return false;
    for (unsigned i = 0; i < N_THREADS; i++)
        pthread_join(threads[i], NULL);
    return true;
}

/* Raw syscalls, since a sanitizer's wrappers would touch the pages first. */
static _Noreturn void child_run(int hold) {
    const size_t size = N_PAGES * (size_t)getpagesize();
    const int zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char byte;
    if (zero < 0 || pages == MAP_FAILED || read(hold, &byte, 1) != 0)
        _exit(EXIT_FAILURE);

    madvise(pages, size, MADV_NOHUGEPAGE);
    for (unsigned i = 0; i < N_CALLS - 1; i++)
        syscall(SYS_pread64, i < N_ERRORS ? -1 : zero, pages, 0, 0);
    _exit(syscall(SYS_pread64, zero, pages, size, 0) == (long)size && crowd_run() ? EXIT_SUCCESS
                                                                                  : EXIT_FAILURE);
}

static int child_start(Child *child, Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0) {
        child->release = ends[1];
        child->pid = fork();
        if (child->pid == 0) {
            close(ends[1]);
            child_run(ends[0]);
        }
        closep(&ends[0]);
    }
    return child->pid > 0
               ? 0
               : error_set(error, errno, "no-resources", "cannot start a process: %s", strerror(errno));
}

/* Returns whether it did all of its work. */
static bool child_finish(Child *child) {
    int status = -1;
    closep(&child->release);
    if (child->pid > 0)
        waitpid(child->pid, &status, 0);
    *child = (Child){.release = -1};
    return status == 0;
}

static void ignore_notice(UNUSED int priority, UNUSED const char *message) {
}

static int add_profile(ProfileSet *set, pid_t pid, Profile **ret, Error *error) {
    CLEANUP(profile_spec_done) ProfileSpec spec;
    profile_spec_init(&spec, "doctor");
    spec.measure = MEASURE_ALL;
    spec.strict = true;
    spec.events = strdup("page-faults");
    if (!spec.events || id_list_add(&spec.pids, (uint32_t)pid) < 0)
        return error_no_memory(error);

    const int r = syscall_set_parse("pread64,getppid", NULL, &spec.syscalls, error);
    return r < 0 ? r : profile_set_add(set, &spec, ret, error);
}

static int read_counts(Profile *profile, Counted *ret, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;
    const int r = report_build(profile, &(ReportQuery){0}, &report, error);
    if (r < 0)
        return r;

    ret->attachment = tracepoints_attachment(profile->engine->probe);
    for (const ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++)
        if (strcmp(row_syscall(row), "getppid") == 0) {
            ret->crowd_calls += row->calls;
            ret->crowd_lost += row->lost;
        } else {
            ret->calls += row->calls;
            ret->errors += row->errors;
            ret->faults += row->values[0].total;
        }
    return 0;
}

static void time_tracepoints(const Engine *engine, Counted *ret) {
    const uint64_t before = probe_work(engine->probe).calls;
    const uint64_t start = monotonic_ns();

    usleep(LISTENING_US);
    ret->calls_a_second =
        (double)(probe_work(engine->probe).calls - before) / ns_to_seconds(monotonic_ns() - start);
    ret->floor_ns = engine->calibration.cost.floor;
    ret->share = ret->calls_a_second * ret->floor_ns / (double)NS_PER_SECOND / engine->host.cpus;
    ret->are_shared = engine->other_tracers > 0;
}

static int measure_child(Counted *ret, Error *error) {
    CLEANUP(child_finish) Child child = {.release = -1};
    CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
    CLEANUP(profile_set_freep) ProfileSet *set = NULL;
    Profile *profile = NULL;

    /* A child whose end is ignored cannot be waited for. */
    signal(SIGCHLD, SIG_DFL);
    int r = child_start(&child, error);
    if (r >= 0 && sd_event_new(&loop) < 0)
        r = error_no_memory(error);
    if (r >= 0)
        r = profile_set_new(loop, ignore_notice, &set, error);
    if (r >= 0)
        r = add_profile(set, child.pid, &profile, error);
    if (r < 0)
        return r;

    time_tracepoints(&set->engine, ret);
    if (!child_finish(&child))
        return error_set(error, EIO, "no-resources",
                         "the test's process could not read /dev/zero or start its threads");
    return read_counts(profile, ret, error);
}

void check_probe(Checkup *checkup) {
    Counted counted = {0};
    Error error = {0};

    if (checkup->denied || checkup->failed)
        checkup_report(checkup, NAME, FINDING_SKIPPED, NULL,
                       checkup->failed ? "it cannot work yet" : "it takes privileges");
    else if (measure_child(&counted, &error) < 0 && strcmp(error.code, "not-permitted") == 0)
        checkup_report(checkup, NAME, FINDING_DENIED,
                       "See the checks above. A container's seccomp profile or a security module may also "
                       "refuse bpf or perf_event_open.",
                       "%s", error.message);
    else if (error.code[0])
        checkup_report(checkup, NAME, FINDING_FAILED, FIX_REPORT, "%s", error.message);
    else if (counted.calls == N_CALLS && counted.errors == N_ERRORS && fabs(counted.faults - N_PAGES) < 1 &&
             counted.crowd_calls == N_THREADS * N_CROWD_CALLS &&
             counted.crowd_lost <= counted.crowd_calls / 1000)
        checkup_report(checkup, NAME, FINDING_OK, NULL,
                       "counted %u calls, %u errors and %u page faults exactly, and %u calls by %u threads "
                       "on one CPU (%s)",
                       N_CALLS, N_ERRORS, N_PAGES, N_THREADS * N_CROWD_CALLS, N_THREADS, counted.attachment);
    else
        checkup_report(
            checkup, NAME, FINDING_FAILED, FIX_REPORT,
            "counted %.0f calls of %u, %.0f errors of %u and %.0f page faults of %u; of %u calls by %u "
            "threads, counted %.0f and lost the cost of %.0f (%s)",
            counted.calls, N_CALLS, counted.errors, N_ERRORS, counted.faults, N_PAGES,
            N_THREADS * N_CROWD_CALLS, N_THREADS, counted.crowd_calls, counted.crowd_lost,
            counted.attachment);
    if (counted.attachment)
        checkup_report(checkup, "tracepoints", FINDING_OK, NULL,
                       "they add %.0f ns to each of the machine's %.0f calls a second, or %.3f%% of its CPU "
                       "time%s. Measure=none avoids that",
                       counted.floor_ns, counted.calls_a_second, 100 * counted.share,
                       counted.are_shared ? ", beyond what the tracer that is attached already costs" : "");
}
