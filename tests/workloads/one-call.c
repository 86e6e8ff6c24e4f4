/* one-call CALL N [uncounted]: makes one call N times, and prints the kernel's instructions a turn, from a
 * plain counter on this task. Less the same for `empty`, that is what the call costs. With `uncounted` it
 * opens no counter, and holds before and after the loop. */

#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>

#include "lib/util/macros.h"
#include "tests/workloads/hold.h"

#define WARM_UP 20

typedef struct Call {
    const char *name;
    long number;
    long arguments[5];
} Call;

static char buffer[65536];
static const struct timespec moment = {.tv_nsec = 50000};
static struct timespec timeout;

static Call find_call(const char *name) {
    const long zero = open("/dev/zero", O_RDWR);
    const long file = open("/proc/self/exe", O_RDONLY);
    const long memory = (long)buffer;
    const Call calls[] = {
        {"empty", SYS_nfsservctl, {0}},
        {"getppid", SYS_getppid, {0}},
        {"lseek", SYS_lseek, {file, 0, SEEK_SET}},
        {"fcntl", SYS_fcntl, {file, F_GETFL}},
        {"uname", SYS_uname, {memory}},
        {"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_BLOCK, 0, memory, sizeof(long)}},
        {"sched_getaffinity", SYS_sched_getaffinity, {0, sizeof(cpu_set_t), memory}},
        {"fstat", SYS_fstat, {file, memory}},
        {"newfstatat", SYS_newfstatat, {AT_FDCWD, (long)"/etc/passwd", memory}},
        {"faccessat", SYS_faccessat, {AT_FDCWD, (long)"/etc/passwd", R_OK}},
        {"write", SYS_write, {zero, memory, 1}},
        {"pread64", SYS_pread64, {file, memory, 4096}},
        {"read", SYS_read, {zero, memory, sizeof(buffer)}},
        {"nanosleep", SYS_nanosleep, {(long)&moment}},
        {"ppoll", SYS_ppoll, {0, 0, (long)&timeout}},
        {"futex", SYS_futex, {memory, FUTEX_WAIT_PRIVATE, 0, (long)&moment}},
    };

    for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
        if (strcmp(calls[i].name, name) == 0)
            return calls[i];
    errx(2, "unknown call '%s'", name);
}

static void repeat(const Call *call, long count) {
    const long *a = call->arguments;
    for (long i = 0; i < count; i++) {
        timeout = moment; /* ppoll writes to it */
        syscall(call->number, a[0], a[1], a[2], a[3], a[4], 0);
    }
}

static double count_instructions(const Call *call, long count) {
    struct perf_event_attr attr = {
        .size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_user = 1, .pinned = 1};
    uint64_t before = 0;
    uint64_t after = 0;

    const int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    if (counter < 0 || read(counter, &before, sizeof(before)) != sizeof(before))
        err(1, "cannot count instructions");
    repeat(call, count);
    if (read(counter, &after, sizeof(after)) != sizeof(after))
        err(1, "cannot count instructions");
    return (double)(after - before) / (double)count;
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: one-call CALL N [uncounted]");
    const Call call = find_call(argv[1]);
    const long count = strtol(argv[2], NULL, 10);

    repeat(&call, WARM_UP);
    if (argc == 3) {
        printf("%.1f\n", count_instructions(&call, count));
        return 0;
    }
    hold();
    repeat(&call, count);
    hold();
    return 0;
}
