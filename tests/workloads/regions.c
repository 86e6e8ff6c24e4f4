/* Stretches of code whose cost is known.
 *
 *     regions touch THREADS PASSES DEPTH  each thread goes PASSES times through a function, a pair of lines
 *                                         and a pair of USDT probes. Each takes 8 page faults a pass, spread
 *                                         over DEPTH levels of recursion.
 *     regions spin PASSES TURNS           the same three around a loop of two instructions a turn
 *     regions unended PASSES              begins 2 * PASSES + 1 pairs, and ends PASSES of them
 *     regions escape PASSES               leaves a function by longjmp PASSES times, and as often by return
 *     regions sleep PASSES                a function that sleeps for a millisecond and calls getppid twice
 *
 * With "hold" as the first word it stops at the start, and `touch` stops again after one pass of each
 * thread: that pass also faults in the stack and the kernel's page for stepping over probes. */
/* build flags: -g */

#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "tests/workloads/hold.h"

#define PAGES 8
#define THREADS_MAX 64
#define APART __attribute__((noinline))

/* The kernel raises a probe's semaphore while the probe is attached. */
#define SEMAPHORE(probe) __attribute__((section(".probes"))) volatile unsigned short work_##probe##_semaphore
SEMAPHORE(begin);
SEMAPHORE(end);
#define PROBE(probe)                   \
    do {                               \
        if (work_##probe##_semaphore)  \
            DTRACE_PROBE(work, probe); \
    } while (0)

static size_t page_size;
static bool holds;
static long passes;
static long depth;
static pthread_barrier_t barrier;
/* Written after calls, so that none becomes a jump. */
static volatile long sink;

typedef void Stretch(volatile char *pages, long level);

/* The first page comes before any recursion and the last after all of it, so a window that opens late or
 * closes early takes too few. */
static APART void descend(Stretch *self, volatile char *pages, long level) {
    if (level == 0)
        pages[0] = 1;
    if (level + 1 < depth)
        self(pages, level + 1);
    for (long page = 1; page < PAGES; page++)
        if ((PAGES - 1 - page) * depth / (PAGES - 1) == level)
            pages[page * page_size] = 1;
}

static APART void touch_in_function(volatile char *pages, long level) {
    descend(touch_in_function, pages, level);
    sink = level;
}

/* The page after the eight is touched just outside each pair. */
static APART void touch_between_lines(volatile char *pages, long level) {
    pages[PAGES * page_size] = 1;
    descend(touch_between_lines, pages, level);    /* touch begins */
    pages[(PAGES + (level == 0)) * page_size] = 1; /* touch ends */
}

static APART void touch_between_probes(volatile char *pages, long level) {
    pages[PAGES * page_size] = 1;
    PROBE(begin);
    descend(touch_between_probes, pages, level);
    PROBE(end);
    pages[(PAGES + (level == 0)) * page_size] = 1;
}

static void *touch_thread(void *unused) {
    static Stretch *const stretches[] = {touch_in_function, touch_between_lines, touch_between_probes};
    const size_t size = (PAGES + 2) * page_size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    madvise(pages, size, MADV_NOHUGEPAGE);

    for (long pass = holds ? -1 : 0; pass < passes; pass++) {
        for (size_t i = 0; i < sizeof(stretches) / sizeof(*stretches); i++) {
            stretches[i](pages, 0);
            madvise(pages, size, MADV_DONTNEED);
        }
        if (pass < 0) {
            pthread_barrier_wait(&barrier);
            pthread_barrier_wait(&barrier);
        }
    }
    return unused;
}

static void touch(long n_threads) {
    pthread_t threads[THREADS_MAX];
    pthread_barrier_init(&barrier, NULL, (unsigned)n_threads + 1);
    for (long i = 0; i < n_threads; i++)
        if (i == THREADS_MAX || pthread_create(&threads[i], NULL, touch_thread, NULL) != 0)
            errx(1, "cannot start thread %ld", i);
    if (holds) {
        pthread_barrier_wait(&barrier);
        hold();
        pthread_barrier_wait(&barrier);
    }
    for (long i = 0; i < n_threads; i++)
        pthread_join(threads[i], NULL);
}

/* Without the nop, each turn would jump to the function's entry and count as a pass. */
static APART void spin_in_function(long turns) {
#if defined(__x86_64__)
    __asm__ volatile("nop; 1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("nop; 1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

static APART void spin(long turns) {
    PROBE(begin);
    spin_in_function(turns); /* spin begins */
    sink = turns;            /* spin ends */
    PROBE(end);
}

static APART void maybe_end(bool ends) {
    PROBE(begin);
    if (ends)
        PROBE(end);
    sink = ends;
}

static APART void maybe_escape(jmp_buf way_out, bool escapes) {
    if (escapes)
        longjmp(way_out, 1);
    sink = 0;
}

static APART void escape(bool escapes) {
    jmp_buf way_out;
    if (setjmp(way_out) == 0)
        maybe_escape(way_out, escapes);
    sink = 0;
}

static APART void sleep_in_function(void) {
    usleep(20000); /* a short sleep can be over before the switch, if a hypervisor takes the CPU away */
    sink = getppid() + getppid();
}

int main(int argc, char **argv) {
    page_size = (size_t)getpagesize();
    holds = argc > 1 && strcmp(argv[1], "hold") == 0;
    argc -= holds;
    argv += holds;
    long numbers[3] = {0};
    for (int i = 2; i < argc && i < 5; i++)
        numbers[i - 2] = strtol(argv[i], NULL, 10);
    if (holds)
        hold();

    if (argc == 5 && strcmp(argv[1], "touch") == 0) {
        passes = numbers[1];
        depth = numbers[2];
        touch(numbers[0]);
    } else if (argc == 4 && strcmp(argv[1], "spin") == 0) {
        for (long i = 0; i < numbers[0]; i++)
            spin(numbers[1]);
    } else if (argc == 3 && strcmp(argv[1], "unended") == 0) {
        for (long i = 0; i <= 2 * numbers[0]; i++)
            maybe_end(i % 2);
    } else if (argc == 3 && strcmp(argv[1], "escape") == 0) {
        for (long i = 0; i < 2 * numbers[0]; i++)
            escape(i % 2 == 0);
    } else if (argc == 3 && strcmp(argv[1], "sleep") == 0) {
        for (long i = 0; i < numbers[0]; i++)
            sleep_in_function();
    } else {
        errx(2, "unknown arguments; see tests/workloads/regions.c");
    }
    return 0;
}
