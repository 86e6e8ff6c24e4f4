#pragma once

/* Reading the counters, and following a window across switches.
 *
 * A window opens with the counters from last to first, then those that count misses, and then the clock. It
 * closes in the reverse order. So the time holds the least of the probe, and the misses that the probe takes
 * in reaching the other counters are not the call's. */

#include "bpf/maps.h"

/* Whether the probe looks at the kernel's own struct of each counter. */
static __always_inline bool sees_events(void) {
    return can_cast && can_read_kernel;
}

/* The kernel keeps a software counter's value up to date at every event, so the helper would only copy it. */
static __always_inline __u64 read_event(__u64 address, __u32 key, Reading *ret) {
    const struct perf_event *event = bpf_rdonly_cast((const void *)(address & ~EVENT_IS_CURRENT),
                                                     bpf_core_type_id_kernel(struct perf_event));

    if (unlikely(address == 0 || event->state != PERF_EVENT_STATE_ACTIVE))
        return -EBUSY;
    if (address & EVENT_IS_CURRENT)
        return event->count.a.a.counter;
    ret->waited += event->total_time_enabled - event->total_time_running;
    return bpf_perf_event_read(&counters, key);
}

static __always_inline __u64 read_counter(const Cpu *cpu, __u32 index, Reading *ret) {
    const __u32 key = cpu->id * COUNTERS_MAX + index;
    if (sees_events())
        return read_event(cpu->tail.events[index], key, ret);
    if (!can_read_times)
        return bpf_perf_event_read(&counters, key);

    /* On failure it gives zeros. */
    const long r = bpf_perf_event_read_value(&counters, key, &ret->last, sizeof(ret->last));
    ret->waited += ret->last.enabled - ret->last.running;
    ret->running += ret->last.running;
    return ret->last.counter | r;
}

#define READ_COUNTER(index)     \
    if (mask & (1U << (index))) \
    ret->values[index] = read_counter(cpu, index, ret)

/* So many are read in line, unless they count misses. */
#define FIRST_COUNTERS 4
#define FIRST_MASK ((1U << FIRST_COUNTERS) - 1)

int read_downwards(const Cpu *cpu, __u32 mask, Reading *ret);
int read_upwards(const Cpu *cpu, __u32 mask, Reading *ret);

static __always_inline void read_opening(const Cpu *cpu, Reading *ret) {
    const __u32 mask = cpu->counters & ~cpu->misses;
    ret->counters = cpu->counters;
    ret->waited = cpu->tail.closings;
    ret->running = 0;
    if (unlikely(mask & ~FIRST_MASK))
        read_downwards(cpu, mask & ~FIRST_MASK, ret);
#pragma unroll
    for (int i = FIRST_COUNTERS - 1; i >= 0; i--)
        READ_COUNTER(i);
    if (cpu->misses)
        read_downwards(cpu, cpu->misses, ret);
    ret->clock = bpf_ktime_get_ns();
}

static __always_inline void read_closing(const Cpu *cpu, Reading *ret) {
    ret->clock = bpf_ktime_get_ns();
    ret->waited = cpu->tail.closings;
    ret->running = 0;
    if (cpu->misses)
        read_upwards(cpu, cpu->misses, ret);
    const __u32 mask = cpu->counters & ~cpu->misses;
#pragma unroll
    for (int i = 0; i < FIRST_COUNTERS; i++)
        READ_COUNTER(i);
    if (unlikely(mask & ~FIRST_MASK))
        read_upwards(cpu, mask & ~FIRST_MASK, ret);
    ret->counters = cpu->counters;
}

/* A flexible counter that is off the PMU gives its last value, with no error. After its CPU was offline, its
 * times stand still too. */
static __always_inline bool ran_between(const Reading *before, const Reading *now) {
    return now->waited == before->waited && (sees_events() || now->running != before->running);
}

/* The same two, out of line. */
int counters_open(const Cpu *cpu, Reading *ret);
int counters_close(const Cpu *cpu, Reading *ret);

/* Before `at` is read. */
static __always_inline void window_reset(Window *window) {
    window->switches = 0;
    window->away = 0;
    window->gave_way = false;
    window->charges.any = false;
    window->loss = LOSS_NONE;
}

/* `blocks` is false for a thread that stays runnable. */
int window_suspend(Window *window, const Reading *now, __u32 blocks);
int window_resume(Window *window, const Reading *now);
/* Leaves out what was counted between two readings. */
int window_skip(Window *window, const Reading *from, const Reading *to);

static __always_inline void window_charge(Window *window, __u64 charge) {
    if (window->away)
        return;
    if (!window->charges.any)
        window->charges = (Charges){.any = true};
    window->charges.counts[charge]++;
}

static __always_inline __u64 current_run_delay(void) {
    const struct task_struct *task = bpf_get_current_task_btf();
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

#define FOR_EACH_COUNTER(index, mask) \
    _Pragma("nounroll") for (__u32 index = 0; (index) < COUNTERS_MAX && ((mask) >> (index)); (index)++)

/* Gives a sample what the window held. Returns a LossCause. */
static __always_inline int window_close(const Window *window, const Reading *now, __u32 dependent,
                                        Sample *ret) {
    if (unlikely(window->away || window->loss))
        return window->loss ? window->loss : LOSS_UNSEEN_SWITCH;
    const bool has_switched = window->switches != 0;
    const __u64 began_ns = has_switched ? window->began_ns : window->at.clock;
    __u64 unchecked = has_switched ? 0 : ~0ULL;
    barrier_var(unchecked);

    const __u32 mask = (has_switched ? window->valid : window->at.counters) & now->counters;
    __u32 failed = ran_between(&window->at, now) && !window->gave_way ? 0 : dependent;
    barrier_var(failed);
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
    ret->charges = window->charges;
    if (has_switched)
        ret->runnable = (__s64)(window->has_blocked ? current_run_delay() - window->run_delay
                                                    : ret->raw[SOURCE_WALL_TIME]);
    return (__s64)ret->raw[SOURCE_CPU_TIME] >= 0 ? LOSS_NONE : LOSS_UNSEEN_SWITCH;
}
