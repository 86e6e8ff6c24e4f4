/* Prints the instructions that each operation of libpmusys and of PAPI takes, with the events of
 * PMUSYS_EVENTS and PAPI_EVENTS. The measure is the machine's cycle counter, on which a cycle is an
 * instruction, in user and kernel mode. */

#include <err.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <pmusys.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TURNS 2000

static int counter;

static uint64_t count(void) {
    uint64_t value = 0;
    if (read(counter, &value, sizeof(value)) != sizeof(value))
        err(1, "cannot read the cycle counter");
    return value;
}

#define MEASURE(operation)                                    \
    do {                                                      \
        int failed = (operation);                             \
        const uint64_t before = count();                      \
        for (int i = 0; i < TURNS; i++)                       \
            failed |= (operation);                            \
        printf("%.1f\n", (double)(count() - before) / TURNS); \
        if (failed)                                           \
            errx(1, "%s failed", #operation);                 \
    } while (0)

static int pmusys_pair(void) {
    const int r = pmusys_begin("parse");
    return r | pmusys_end("parse");
}

static int papi_pair(void) {
    const int r = PAPI_hl_region_begin("parse");
    return r | PAPI_hl_region_end("parse");
}

static void measure_pmusys_read(void) {
    pmusys_set *set = NULL;
    pmusys_reading reading;
    pmusys_value values[PMUSYS_EVENTS_MAX];

    if (pmusys_open(getenv("PMUSYS_EVENTS"), &set, NULL) < 0)
        errx(1, "cannot open a set");
    MEASURE(pmusys_read(set, &reading));
    pmusys_subtract(set, &reading, NULL, values);
    if (values[0].status != PMUSYS_COUNTING || values[0].count < TURNS)
        errx(1, "libpmusys did not count");
}

static void measure_papi_read(void) {
    int set = PAPI_NULL;
    long long values[PMUSYS_EVENTS_MAX] = {0};
    char *events = getenv("PAPI_EVENTS");

    bool ok =
        PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT && PAPI_create_eventset(&set) == PAPI_OK;
    while (ok && events)
        ok = PAPI_add_named_event(set, strsep(&events, ",")) == PAPI_OK;
    if (!ok || PAPI_start(set) != PAPI_OK)
        errx(1, "cannot start PAPI");
    MEASURE(PAPI_read(set, values));
    if (values[0] < TURNS)
        errx(1, "PAPI did not count");
}

int main(int argc, char **argv) {
    const struct perf_event_attr attr = {
        .size = sizeof(attr), .config = PERF_COUNT_HW_CPU_CYCLES, .pinned = 1};
    if (argc != 3)
        errx(2, "usage: library pmusys|papi pair|read");
    const bool is_papi = strcmp(argv[1], "papi") == 0;

    counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    if (strcmp(argv[2], "read") == 0)
        (is_papi ? measure_papi_read : measure_pmusys_read)();
    else if (is_papi)
        MEASURE(papi_pair());
    else
        MEASURE(pmusys_pair());
    return 0;
}
