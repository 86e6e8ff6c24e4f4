#pragma once

/* A PMU opens almost any event, and a hypervisor may skip one with no error. So a 0 is believed only from a
 * counter that has been seen to advance. */

#include "daemon/counters/counter-pool.h"

typedef struct ProofStart {
    unsigned cpu;
    PerfReading readings[COUNTER_POOL_SIZE];
    uint32_t read; /* a bit for each of those */
    uint64_t now_ns;
} ProofStart;

/* These go around a workload on that CPU which, in user space and in the kernel, runs through more memory
 * than the caches hold. An event that this must cause, and that did not advance, is then silent. */
ProofStart proof_begin(const CounterPool *pool, unsigned cpu);
void proof_end(const CounterPool *pool, const ProofStart *start);
