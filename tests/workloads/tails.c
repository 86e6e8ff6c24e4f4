/* Reads with a heavy tail: a loop of one byte each, and a few of 128 MiB.
 *
 *   tails processes   a child named "large" makes 20 large reads meanwhile
 *   tails thread      the same thread makes 20
 *   tails sizeless    the same thread makes as many as take a second, and all reads are readv
 *   tails small       only the small ones, by read and by readv
 *
 * It holds before and after. In between it prints the small reads, the large ones, and the CPU time of those.
 */

#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "lib/util/clock.h"
#include "tests/workloads/hold.h"

#define LARGE_BYTES ((size_t)128 << 20)
#define LARGE_READS 20
#define SMALL_READS 25000 /* for each large one */
#define PAUSE_US 10000

typedef struct Tally {
    unsigned long small;
    unsigned long large;
    unsigned long large_ns;
} Tally;

static int zero;

static void read_bytes(char *buffer, size_t size, bool is_vector) {
    if ((is_vector ? readv(zero, &(struct iovec){buffer, size}, 1) : read(zero, buffer, size)) !=
        (ssize_t)size)
        err(1, "read");
}

static void read_small(Tally *tally, bool is_vector) {
    char byte = 0;
    for (unsigned i = 0; i < SMALL_READS; i++)
        read_bytes(&byte, 1, is_vector);
    tally->small += SMALL_READS;
}

static void read_large(Tally *tally, char *buffer, bool is_vector) {
    const uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    read_bytes(buffer, LARGE_BYTES, is_vector);
    tally->large_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    tally->large++;
}

static void run_processes(Tally *tally, char *buffer) {
    if (fork() == 0) {
        prctl(PR_SET_NAME, "large");
        memset(buffer, 1, LARGE_BYTES); /* or the first read would take all the page faults */
        for (unsigned i = 0; i < LARGE_READS; i++) {
            usleep(PAUSE_US);
            read_large(tally, buffer, false);
        }
        _exit(0);
    }
    while (waitpid(-1, NULL, WNOHANG) == 0)
        read_small(tally, false);
}

int main(int argc, char **argv) {
    const char *kind = argc == 2 ? argv[1] : "";
    const int shared = MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE;
    Tally *tally = mmap(NULL, sizeof(Tally), PROT_READ | PROT_WRITE, shared, -1, 0);
    char *buffer = mmap(NULL, LARGE_BYTES, PROT_READ | PROT_WRITE, shared, -1, 0);
    zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (tally == MAP_FAILED || buffer == MAP_FAILED || zero < 0)
        err(1, "cannot prepare");

    hold();
    if (strcmp(kind, "processes") == 0)
        run_processes(tally, buffer);
    else if (strcmp(kind, "thread") == 0)
        while (tally->large < LARGE_READS) {
            read_small(tally, false);
            read_large(tally, buffer, false);
        }
    else if (strcmp(kind, "sizeless") == 0)
        while (tally->large_ns < NS_PER_SECOND) {
            read_small(tally, true);
            read_large(tally, buffer, true);
        }
    else if (strcmp(kind, "small") == 0)
        for (unsigned i = 0; i < LARGE_READS; i++)
            read_small(tally, i % 2);
    else
        errx(2, "usage: tails processes|thread|sizeless|small");
    printf("%lu %lu %lu\n", tally->small, tally->large, tally->large_ns);
    fflush(stdout);
    hold();
    return 0;
}
