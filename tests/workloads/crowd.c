/* crowd neighbours|migrate N [at-once]: threads that get in each other's way, between two holds or without.
 *
 * neighbours  On one CPU, "sleeper" makes N nanosleep while "spinner" computes and takes page faults.
 * migrate     200 threads each make N rounds of moving to the next CPU, sched_yield, nanosleep and getppid.
 */

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/util/macros.h"
#include "tests/workloads/hold.h"

#define THREADS 200
#define SLEEP_NS 2000000

static long rounds;
static cpu_set_t allowed;
static atomic_bool done;

static void nap(long ns) {
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = ns}, NULL);
}

/* Returns the allowed CPU after that one, where the thread now is. */
static int move_on(int cpu) {
    cpu_set_t one;

    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
    return cpu;
}

static void *spin(void *argument UNUSED) {
    const size_t page = (size_t)getpagesize();
    volatile char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    prctl(PR_SET_NAME, "spinner");
    while (!done) {
        for (volatile int i = 0; i < 10000; i++)
            continue;
        memory[0] = 1;
        madvise((char *)memory, page, MADV_DONTNEED);
    }
    return NULL;
}

static void neighbours(void) {
    pthread_t spinner;

    move_on(0);
    prctl(PR_SET_NAME, "sleeper");
    pthread_create(&spinner, NULL, spin, NULL);
    for (long i = 0; i < rounds; i++)
        nap(SLEEP_NS);
    done = true;
    pthread_join(spinner, NULL);
}

static void *wander(void *argument UNUSED) {
    int cpu = sched_getcpu();

    for (long i = 0; i < rounds; i++) {
        cpu = move_on(cpu);
        sched_yield();
        nap(1000);
        syscall(SYS_getppid);
    }
    return NULL;
}

static void migrate(void) {
    pthread_t threads[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, wander, NULL) != 0)
            errx(1, "cannot start a thread");
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: crowd neighbours|migrate N [at-once]");
    rounds = strtol(argv[2], NULL, 10);
    sched_getaffinity(0, sizeof(allowed), &allowed);

    if (argc == 3)
        hold();
    if (strcmp(argv[1], "neighbours") == 0)
        neighbours();
    else
        migrate();
    if (argc == 3)
        hold();
    return 0;
}
