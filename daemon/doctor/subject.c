#include "daemon/doctor/subject.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/counters/hardware.h"
#include "lib/util/clock.h"

/* Multiples of 48, since every 48th call on arm64 also refills the kernel's random numbers. */
#define TURNS 1536
#define FEW_TURNS 96
#define PIECE 4096
#define LARGE_READ 65536
/* A prime, so that the pages of the file come in an order that no prefetcher follows. */
#define STRIDE 7919

/* None leaves work for RCU, which would land in a window or not by chance. */
/* clang-format off */
#define LOOPS(X)                                                                                    \
    X(nfsservctl, "", LOOP_PLAIN, TURNS, 0)                                                         \
    X(getppid, "", LOOP_PLAIN, TURNS, 0)                                                            \
    X(lseek, "", LOOP_PLAIN, TURNS, tools->file, 0, SEEK_SET)                                       \
    X(fcntl, "", LOOP_PLAIN, TURNS, tools->file, F_GETFL)                                           \
    X(uname, "", LOOP_PLAIN, TURNS, memory)                                                         \
    X(rt_sigprocmask, "", LOOP_PLAIN, TURNS, SIG_BLOCK, 0, memory, sizeof(long))                    \
    X(sched_getaffinity, "", LOOP_PLAIN, TURNS, 0, sizeof(cpu_set_t), memory)                       \
    X(fstat, "", LOOP_PLAIN, TURNS, tools->file, memory)                                            \
    X(newfstatat, "", LOOP_PLAIN, TURNS, AT_FDCWD, (long)"/dev/zero", memory)                       \
    X(faccessat2, "", LOOP_PLAIN, TURNS, AT_FDCWD, (long)"/dev/zero", R_OK, AT_EACCESS)             \
    X(write, "", LOOP_PLAIN, TURNS, tools->zero, memory, 1)                                         \
    X(pread64, ", 4 KiB", LOOP_PLAIN, TURNS, tools->file, memory, PIECE)                            \
    X(read, ", 64 KiB", LOOP_PLAIN, FEW_TURNS, tools->zero, memory, LARGE_READ)                     \
    X(nanosleep, "", LOOP_BLOCKS, FEW_TURNS, (long)&tools->moment)                                  \
    X(ppoll, "", LOOP_BLOCKS, FEW_TURNS, 0, 0, (long)&tools->moment)                                \
    X(futex, "", LOOP_BLOCKS, FEW_TURNS, (long)&tools->word, FUTEX_WAIT_PRIVATE, 0, (long)&tools->moment) \
    X(read, " into a fresh page", LOOP_FAULTS, FEW_TURNS, tools->zero, 0, 1)                        \
    X(read, ", warm", LOOP_WARM, TURNS, tools->file, memory, PIECE)                                 \
    X(read, ", cold", LOOP_COLD, TURNS, tools->file, memory, PIECE)
/* clang-format on */

#define AS_LOOP(name, detail, kind, turns, ...) {#name, detail, kind, turns},
#define AS_CALL(name, detail, kind, turns, ...) {SYS_##name, {__VA_ARGS__}},

const Loop subject_loops[] = {LOOPS(AS_LOOP)};
const size_t subject_loop_count = ARRAY_SIZE(subject_loops);

struct Errand {
    const Loop *loop;
    bool has_event;
    Event event;
    clockid_t clock;
    double result;
};

typedef struct Tools {
    int zero;
    int file;
    size_t pieces; /* of the file */
    size_t next_piece;
    uint32_t word;
    struct timespec moment;
    char memory[LARGE_READ];
} Tools;

typedef struct RawCall {
    long number;
    long arguments[5];
} RawCall;

static RawCall call_of(const Loop *loop, Tools *tools) {
    const long memory = (long)tools->memory;
    const RawCall calls[] = {LOOPS(AS_CALL)};
    return calls[loop - subject_loops];
}

/* Raw syscalls, so that each turn is one call. Both reads of the file seek, so that drops out between them.
 */
static void repeat(const Loop *loop, RawCall call, Tools *tools, const char *fresh) {
    const size_t page = (size_t)getpagesize();
    long *a = call.arguments;

    for (unsigned turn = 0; turn < loop->turns; turn++) {
        tools->moment = (struct timespec){.tv_nsec = 50000}; /* ppoll writes to it */
        if (loop->kind == LOOP_FAULTS)
            a[1] = (long)(fresh + turn * page);
        if (loop->kind == LOOP_COLD)
            tools->next_piece = (tools->next_piece + STRIDE) % tools->pieces;
        if (loop->kind == LOOP_COLD || loop->kind == LOOP_WARM)
            syscall(SYS_lseek, tools->file, tools->next_piece * PIECE, SEEK_SET);
        syscall(call.number, a[0], a[1], a[2], a[3], a[4], 0);
    }
}

/* The counter is read with read(2), but only while no probe watches. */
static double run_errand(const struct Errand *errand, Tools *tools) {
    const Loop *loop = errand->loop;
    const size_t size = FEW_TURNS * (size_t)getpagesize();
    CLEANUP(perf_close)
    int fd = errand->has_event ? hardware_open(&errand->event, PERF_THIS_THREAD, false) : -1;
    PerfReading before = {0};
    PerfReading after = {0};

    char *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED)
        return NAN;
    madvise(fresh, size, MADV_NOHUGEPAGE);
    const RawCall call = call_of(loop, tools);
    bool has_run = fd >= 0 && perf_read(fd, &before) == 0;
    const uint64_t start = fd < 0 ? clock_ns(errand->clock) : 0;
    repeat(loop, call, tools, fresh);
    const uint64_t passed = fd < 0 ? clock_ns(errand->clock) - start : 0;
    has_run = has_run && perf_read(fd, &after) == 0 && after.time_running == after.time_enabled;
    munmap(fresh, size);

    if (!errand->has_event)
        return (double)passed / loop->turns;
    return has_run ? (double)(after.count - before.count) / loop->turns : NAN;
}

/* Pages that were only allocated may read as zeros without being touched, so each is written. */
static bool fill_file(Tools *tools, size_t bytes) {
    memset(tools->memory, 1, sizeof(tools->memory));
    for (; tools->pieces * PIECE < bytes; tools->pieces += LARGE_READ / PIECE)
        if (write(tools->file, tools->memory, LARGE_READ) != LARGE_READ)
            return false;
    return true;
}

static _Noreturn void serve(struct Errand *errand, size_t file_bytes, int cpu) {
    static Tools tools;
    const pid_t self = getpid();
    cpu_set_t here = {0};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    CPU_SET(cpu, &here);
    sched_setaffinity(0, sizeof(here), &here);
    tools.zero = open("/dev/zero", O_RDWR | O_CLOEXEC);
    tools.file = memfd_create("pmusys-verify", MFD_CLOEXEC);
    if (tools.zero < 0 || tools.file < 0 || !fill_file(&tools, MAX(file_bytes, LARGE_READ)))
        _exit(EXIT_FAILURE);
    for (;;) {
        kill(self, SIGSTOP);
        errand->result = run_errand(errand, &tools);
    }
}

static int await_stop(Subject *subject, Error *error) {
    int status = 0;

    if (waitpid(subject->pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
        return 0;
    subject->pid = 0;
    return error_set(
        error, EIO, "no-resources",
        "the test's process ended early. It needs /dev/zero, and twice the caches' size in memory");
}

int subject_start(Subject *subject, size_t file_bytes, Error *error) {
    const int cpu = MAX(sched_getcpu(), 0);
    struct Errand *errand =
        mmap(NULL, sizeof(*errand), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (errand == MAP_FAILED)
        return error_no_memory(error);

    /* A child whose end is ignored cannot be waited for. */
    signal(SIGCHLD, SIG_DFL);
    *subject = (Subject){.pid = fork(), .errand = errand};
    if (subject->pid == 0)
        serve(errand, file_bytes, cpu);
    if (subject->pid < 0)
        return error_set(error, errno, "no-resources", "cannot start a process: %s", strerror(errno));
    return await_stop(subject, error);
}

void subject_done(Subject *subject) {
    if (subject->pid > 0) {
        kill(subject->pid, SIGKILL);
        waitpid(subject->pid, NULL, 0);
    }
    if (subject->errand)
        munmap(subject->errand, sizeof(*subject->errand));
}

int subject_run(Subject *subject, const Loop *loop, const Event *event, clockid_t clock, double *ret,
                Error *error) {
    *subject->errand = (struct Errand){
        .loop = loop, .has_event = event, .event = event ? *event : (Event){0}, .clock = clock};
    kill(subject->pid, SIGCONT);

    const int r = await_stop(subject, error);
    *ret = subject->errand->result;
    return r;
}
