/* pmu-user N TURNS: another user of the PMU. It pins a group of N counters of its own instructions, as KVM
 * does for a guest, and holds. Then it runs TURNS times through a loop of two instructions and a getsid, and
 * prints what each counter counted in user space. It fails if the group was ever off the PMU. */

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "tests/workloads/hold.h"

#define GROUP_MAX 16
#define LOOP_LENGTH 10000

typedef struct GroupReading {
    uint64_t count;
    uint64_t time_enabled;
    uint64_t time_running;
    uint64_t values[GROUP_MAX];
} GroupReading;

static GroupReading read_group(int leader) {
    GroupReading reading;
    if (read(leader, &reading, sizeof(reading)) <= 0 || reading.time_running != reading.time_enabled)
        errx(1, "the group has lost its counters");
    return reading;
}

static void spin(uint64_t turns) {
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

int main(int argc, char **argv) {
    const long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    int leader = -1;
    if (count < 1 || count > GROUP_MAX)
        errx(2, "usage: pmu-user N TURNS");

    for (long i = 0; i < count; i++) {
        struct perf_event_attr attr = {
            .size = sizeof(attr),
            .config = PERF_COUNT_HW_INSTRUCTIONS,
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .exclude_kernel = 1,
            .pinned = i == 0,
        };
        const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (fd < 0)
            err(1, "perf_event_open");
        leader = i == 0 ? fd : leader;
    }
    hold();

    const GroupReading before = read_group(leader);
    for (long turn = strtol(argv[2], NULL, 10); turn > 0; turn--) {
        spin(LOOP_LENGTH);
        syscall(SYS_getsid, 0);
    }
    const GroupReading after = read_group(leader);
    for (long i = 0; i < count; i++)
        printf("%llu\n", (unsigned long long)(after.values[i] - before.values[i]));
    return 0;
}
