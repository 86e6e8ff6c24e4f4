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

int read_later_opening(const Cpu *cpu, __u32 mask, Reading *ret);
int read_later_closing(const Cpu *cpu, __u32 mask, Reading *ret);

static __always_inline void read_opening(const Cpu *cpu, Reading *ret) {
    const __u32 mask = cpu->counters;
    ret->counters = mask;
    if (unlikely(mask >> FIRST_COUNTERS))
        read_later_opening(cpu, mask, ret);
#pragma unroll
    for (int i = FIRST_COUNTERS - 1; i >= 0; i--)
        READ_COUNTER(i);
    ret->clock = bpf_ktime_get_ns();
}

static __always_inline void read_closing(const Cpu *cpu, Reading *ret) {
    const __u32 mask = cpu->counters;
    ret->clock = bpf_ktime_get_ns();
#pragma unroll
    for (int i = 0; i < FIRST_COUNTERS; i++)
        READ_COUNTER(i);
    if (unlikely(mask >> FIRST_COUNTERS))
        read_later_closing(cpu, mask, ret);
    ret->counters = mask;
}

/* The same two, out of line. */
int counters_open(const Cpu *cpu, Reading *ret);
int counters_close(const Cpu *cpu, Reading *ret);

/* Before `at` is read. */
static __always_inline void window_reset(Window *window) {
    window->switches = 0;
    window->away = 0;
    window->loss = LOSS_NONE;
}

/* `blocks` is false for a thread that stays runnable. */
int window_suspend(Window *window, const Reading *now, __u32 blocks);
int window_resume(Window *window, const Reading *now);

static __always_inline __u64 current_run_delay(void) {
    const struct task_struct *task = bpf_get_current_task_btf();
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

#define FOR_EACH_COUNTER(index, mask) \
    _Pragma("nounroll") for (__u32 index = 0; (index) < COUNTERS_MAX && ((mask) >> (index)); (index)++)

/* Gives a sample what the window held. Returns a LossCause. */
static __always_inline int window_close(const Window *window, const Reading *now, Sample *ret) {
    if (unlikely(window->away || window->loss))
        return window->loss ? window->loss : LOSS_UNSEEN_SWITCH;
    const bool has_switched = window->switches != 0;
    const __u64 began_ns = has_switched ? window->began_ns : window->at.clock;
    __u64 unchecked = has_switched ? 0 : ~0ULL;
    barrier_var(unchecked);

    const __u32 mask = (has_switched ? window->valid : window->at.counters) & now->counters;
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
    ret->runnable = 0;
    if (has_switched)
        ret->runnable = (__s64)(window->has_blocked ? current_run_delay() - window->run_delay
                                                    : ret->raw[SOURCE_WALL_TIME]);
    return (__s64)ret->raw[SOURCE_CPU_TIME] >= 0 ? LOSS_NONE : LOSS_UNSEEN_SWITCH;
}
