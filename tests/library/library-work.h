#pragma once

/* Work whose counts are known, and rivals for the PMU. */

#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/util/macros.h"

#define REQUIRE(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

/* One page fault for each page, and none in a sanitizer's shadow. */
__attribute__((no_sanitize("address"), noinline)) static void touch(size_t pages) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory = (char *)syscall(SYS_mmap, NULL, pages * page, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);

    REQUIRE(memory != MAP_FAILED);
    syscall(SYS_madvise, memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    syscall(SYS_munmap, memory, pages * page);
}

/* Two instructions a turn. */
static inline __attribute__((always_inline)) void spin(size_t turns) {
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns)::"cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns)::"cc");
#endif
}

/* Takes all six general counters of the test machine: for good if pinned, and otherwise in turns. */
static inline void take_counters(bool pinned) {
    struct perf_event_attr attr = {
        .size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS, .pinned = pinned};
    const long leader = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

    attr.pinned = false;
    for (int i = 1; i < 6; i++)
        REQUIRE(leader >= 0 && syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0) >= 0);
}

typedef struct Step {
    const char *name;
    void (*run)(size_t number);
} Step;

static void pin_rivals(size_t number UNUSED) {
    take_counters(true);
}

static void add_rivals(size_t number UNUSED) {
    take_counters(false);
}

/* Each word is NAME or NAME=NUMBER. */
static inline void run_steps(char *const *words, const Step *steps) {
    for (; *words; words++) {
        char *number = *words;
        const char *name = strsep(&number, "=");
        const Step *step = steps;
        while (step->name && strcmp(step->name, name) != 0)
            step++;
        if (!step->name)
            errx(2, "there is no step %s", name);
        step->run(number ? strtoul(number, NULL, 10) : 0);
    }
}
