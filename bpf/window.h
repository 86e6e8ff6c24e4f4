#pragma once

/* Reading the counters, and following a window across switches.
 *
 * A window opens with the counters from last to first and then the clock, and closes in the reverse order.
 * So the time and the first counter, which are what people look at, hold the least of the probe, and a
 * counter's bias does not depend on those after it. */

#include "bpf/maps.h"

/* The kernel keeps a software counter's value up to date at every event, so the helper would only copy it. */
static __always_inline __u64 read_counter(const Cpu *cpu, __u32 index) {
    const __u64 address = can_cast ? cpu->tail.events[index] : 0;
    if (address == 0)
        return bpf_perf_event_read(&counters, cpu->id * COUNTERS_MAX + index);

    const struct perf_event *event =
        bpf_rdonly_cast((const void *)address, bpf_core_type_id_kernel(struct perf_event));
    return likely(event->state == PERF_EVENT_STATE_ACTIVE) ? event->count.a.a.counter : -EBUSY;
}

#define READ_COUNTER(index)     \
    if (mask & (1U << (index))) \
    ret->values[index] = read_counter(cpu, index)

/* So many are read in line. */
#define FIRST_COUNTERS 4

GLOBAL int read_later_opening(const Cpu *cpu, __u32 mask, Reading *ret) {
    if (cpu && ret) {
#pragma unroll
        for (int i = COUNTERS_MAX - 1; i >= FIRST_COUNTERS; i--)
            READ_COUNTER(i);
    }
    return 0;
}

GLOBAL int read_later_closing(const Cpu *cpu, __u32 mask, Reading *ret) {
    if (cpu && ret) {
#pragma unroll
        for (int i = FIRST_COUNTERS; i < COUNTERS_MAX; i++)
            READ_COUNTER(i);
    }
    return 0;
}

static __always_inline void read_opening(const Cpu *cpu, __u32 mask, Reading *ret) {
    ret->counters = mask;
    if (unlikely(mask >> FIRST_COUNTERS))
        read_later_opening(cpu, mask, ret);
#pragma unroll
    for (int i = FIRST_COUNTERS - 1; i >= 0; i--)
        READ_COUNTER(i);
    ret->clock = bpf_ktime_get_ns();
}

static __always_inline void read_closing(const Cpu *cpu, __u32 mask, Reading *ret) {
    ret->clock = bpf_ktime_get_ns();
#pragma unroll
    for (int i = 0; i < FIRST_COUNTERS; i++)
        READ_COUNTER(i);
    if (unlikely(mask >> FIRST_COUNTERS))
        read_later_closing(cpu, mask, ret);
    ret->counters = mask;
}

GLOBAL int counters_open(const Cpu *cpu, Reading *ret) {
    if (cpu && ret)
        read_opening(cpu, cpu->counters, ret);
    return 0;
}

GLOBAL int counters_close(const Cpu *cpu, Reading *ret) {
    if (cpu && ret)
        read_closing(cpu, cpu->counters, ret);
    return 0;
}

#define FOR_EACH_COUNTER(index, mask) \
    _Pragma("nounroll") for (__u32 index = 0; (index) < COUNTERS_MAX && ((mask) >> (index)); (index)++)

/* The counters that were read without an error, which comes in band. */
GLOBAL int reading_valid(const Reading *reading) {
    if (!reading)
        return 0;
    const __u32 mask = reading->counters;
    __u32 failed = 0;
    FOR_EACH_COUNTER(i, mask)
        failed |= (__u32)(reading->values[i] >> 63) << i;
    return (int)(mask & ~failed & 0xffff);
}

/* `at` is still to be read. */
static __always_inline void window_reset(Window *window) {
    window->switches = 0;
    window->away = 0;
    window->broken = 0;
}

/* Until the first switch, `at` is a plain reading, and checking it is put off to keep it out of the window.
 */
static __always_inline void window_settle(Window *window) {
    if (window->switches == 0) {
        window->valid = reading_valid(&window->at);
        window->began_ns = window->at.clock;
    }
}

GLOBAL int window_suspend(Window *window, const Reading *now) {
    if (!window || !now)
        return 0;
    window_settle(window);
    window->valid &= reading_valid(now);
    window->broken |= window->away;
    window->away = 1;
    window->switches++;
    window->at.clock -= now->clock;
    const __u32 mask = window->valid;
    FOR_EACH_COUNTER(i, mask)
        window->at.values[i] -= now->values[i];
    return 0;
}

GLOBAL int window_resume(Window *window, const Reading *now) {
    if (!window || !now)
        return 0;
    window->broken |= window->away ^ 1;
    window->away = 0;
    window->at.clock += now->clock;
    const __u32 mask = window->valid & now->counters;
    __u32 failed = 0;
    FOR_EACH_COUNTER(i, mask) {
        failed |= (__u32)(now->values[i] >> 63) << i;
        window->at.values[i] += now->values[i];
    }
    window->valid = mask & ~failed;
    return 0;
}

/* Starts a sample with what the window held. False when the window cannot be trusted. */
static __always_inline bool window_close(const Cpu *cpu, const Window *window, const Reading *now,
                                         Sample *ret) {
    if (window->away || window->broken)
        return false;
    const bool is_settled = window->switches != 0;
    const __u64 began_ns = is_settled ? window->began_ns : window->at.clock;
    __u64 unchecked = is_settled ? 0 : ~0ULL;
    barrier_var(unchecked);

    const __u32 mask = (is_settled ? window->valid : window->at.counters) & now->counters;
    __u32 failed = 0;
    FOR_EACH_COUNTER(i, mask) {
        /* A counter that was opened anew has run backwards. */
        const __u64 raw = now->values[i] - window->at.values[i];
        failed |= (__u32)((now->values[i] | (window->at.values[i] & unchecked) | raw) >> 63) << i;
        ret->raw[i] = raw;
    }
    ret->raw[SOURCE_CPU_TIME] = now->clock - window->at.clock;
    ret->raw[SOURCE_WALL_TIME] = now->clock - began_ns;
    ret->valid = (mask & ~failed) | TIME_SOURCES;
    ret->began_ns = began_ns;
    ret->switches = window->switches;
    ret->cpu = cpu->id;
    ret->epoch = cpu->epoch;
    ret->returned = 0;
    ret->bytes = 0;
    ret->op = 0;
    ret->result = 0;
    ret->fdtype = FDTYPE_NONE;
    return (__s64)ret->raw[SOURCE_CPU_TIME] >= 0;
}
