/* one-call getppid|nanosleep N: makes one call N times, and prints the kernel's instructions a turn, from a
 * plain counter on this task. */

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_counter(int counter) {
    uint64_t count = 0;
    if (counter < 0 || read(counter, &count, sizeof(count)) != sizeof(count))
        err(1, "cannot count instructions");
    return count;
}

int main(int argc, char **argv) {
    struct perf_event_attr attr = {
        .size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_user = 1, .pinned = 1};
    if (argc != 3)
        errx(2, "usage: one-call getppid|nanosleep N");
    const long number = strcmp(argv[1], "getppid") == 0 ? SYS_getppid : SYS_nanosleep;
    const long count = strtol(argv[2], NULL, 10);

    const int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    const uint64_t before = read_counter(counter);
    for (long i = 0; i < count; i++)
        syscall(number, &(struct timespec){.tv_nsec = 50000}, NULL);
    printf("%.1f\n", (double)(read_counter(counter) - before) / (double)count);
    return 0;
}
