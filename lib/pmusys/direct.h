#pragma once

/* Reading a hardware counter with no system call, by the protocol of perf_event_mmap_page. */

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef const volatile struct perf_event_mmap_page CounterPage;

#if defined(__x86_64__)

#define DIRECT_REQUEST 0

ALWAYS_INLINE bool register_read(uint32_t number, uint64_t *ret) {
    uint32_t low;
    uint32_t high;
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    *ret = (uint64_t)high << 32 | low;
    return true;
}

#elif defined(__aarch64__)

/* The term `rdpmc` of Arm's PMU, in config1. */
#define DIRECT_REQUEST 2

#define REGISTER(number, name)                                         \
    case number:                                                       \
        __asm__ volatile("isb; mrs %0, " name : "=r"(*ret)::"memory"); \
        return true;
#define COUNTER(number) REGISTER(number, "pmevcntr" #number "_el0")
#define FIVE(a, b, c, d, e) COUNTER(a) COUNTER(b) COUNTER(c) COUNTER(d) COUNTER(e)

ALWAYS_INLINE bool register_read(uint32_t number, uint64_t *ret) {
    switch (number) {
        FIVE(0, 1, 2, 3, 4)
        FIVE(5, 6, 7, 8, 9)
        FIVE(10, 11, 12, 13, 14)
        FIVE(15, 16, 17, 18, 19)
        FIVE(20, 21, 22, 23, 24)
        FIVE(25, 26, 27, 28, 29)
        COUNTER(30)
        REGISTER(31, "pmccntr_el0")
        REGISTER(32, "s3_3_c9_c4_0") /* PMICNTR_EL0, which older assemblers do not know */
    default:
        return false;
    }
}

#endif

/* False while the event is not on the PMU, or may not be read from user mode. */
ALWAYS_INLINE bool direct_read(CounterPage *page, uint64_t *ret) {
    uint32_t sequence;
    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        const uint32_t index = page->index;
        uint64_t value;
        if (index == 0 || !page->cap_user_rdpmc || !register_read(index - 1, &value))
            return false;
        const unsigned unused_bits = 64U - page->pmc_width;
        *ret = (uint64_t)page->offset + (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}
