#include "daemon/counters/proof.h"

#include "lib/util/clock.h"

static bool read_hardware(const Counter *counter, unsigned cpu, PerfReading *ret) {
    return counter && counter->event.on_core_pmu && counter_counts_on(counter, cpu) &&
           perf_read(counter->slots[cpu].fd, ret) == 0;
}

ProofStart proof_begin(const CounterPool *pool, unsigned cpu) {
    ProofStart start = {.cpu = cpu};

    for (unsigned i = 0; i < COUNTER_POOL_SIZE; i++)
        start.read |= (uint32_t)read_hardware(counter_pool_at(pool, i), cpu, &start.readings[i]) << i;
    start.now_ns = monotonic_ns();
    return start;
}

void proof_end(const CounterPool *pool, const ProofStart *start) {
    const uint64_t passed_ns = monotonic_ns() - start->now_ns;

    for (unsigned i = 0; i < COUNTER_POOL_SIZE; i++) {
        Counter *counter = counter_pool_at(pool, i);
        const PerfReading *before = &start->readings[i];
        PerfReading after;
        if (!(start->read >> i & 1) || !read_hardware(counter, start->cpu, &after))
            continue;

        const uint64_t least = event_least_under_load(&counter->event);
        if (after.count - before->count >= MAX(least, 1))
            counter->proof = PROOF_ADVANCED;
        else if (least > 0 && after.time_running - before->time_running >= passed_ns / 2)
            counter->proof = PROOF_SILENT;
    }
}
