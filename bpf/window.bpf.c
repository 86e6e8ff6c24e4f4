#include "bpf/window.h"

GLOBAL int read_downwards(const Cpu *cpu, __u32 mask, Reading *ret) {
    if (cpu && ret) {
#pragma unroll
        for (int i = COUNTERS_MAX - 1; i >= 0; i--)
            READ_COUNTER(i);
    }
    return 0;
}

GLOBAL int read_upwards(const Cpu *cpu, __u32 mask, Reading *ret) {
    if (cpu && ret) {
#pragma unroll
        for (int i = 0; i < COUNTERS_MAX; i++)
            READ_COUNTER(i);
    }
    return 0;
}

GLOBAL int counters_open(const Cpu *cpu, Reading *ret) {
    if (cpu && ret)
        read_opening(cpu, ret);
    return 0;
}

GLOBAL int counters_close(const Cpu *cpu, Reading *ret) {
    if (cpu && ret)
        read_closing(cpu, ret);
    return 0;
}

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

GLOBAL int window_suspend(Window *window, const Reading *now, __u32 blocks) {
    if (!window || !now)
        return 0;
    /* Checking the first reading was put off, to keep that out of the window. */
    if (window->switches == 0) {
        window->valid = reading_valid(&window->at);
        window->began_ns = window->at.clock;
        window->run_delay = current_run_delay();
        window->has_blocked = false;
    }
    window->has_blocked |= blocks;
    window->gave_way |= !ran_between(&window->at, now);
    window->valid &= reading_valid(now);
    if (window->away)
        window->loss = LOSS_UNSEEN_SWITCH;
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
    if (!window->away)
        window->loss = LOSS_UNSEEN_SWITCH;
    window->away = 0;
    window->at.clock += now->clock;
    window->at.waited = now->waited;
    window->at.running = now->running;
    const __u32 mask = window->valid & now->counters;
    __u32 failed = 0;
    FOR_EACH_COUNTER(i, mask) {
        failed |= (__u32)(now->values[i] >> 63) << i;
        window->at.values[i] += now->values[i];
    }
    window->valid = mask & ~failed;
    return 0;
}

GLOBAL int window_skip_counter(Window *window, const Reading *from, const Reading *to, __u64 index) {
    if (!window || !from || !to || OUT_OF_RANGE(index, COUNTERS_MAX))
        return 0;
    const __u64 skipped = to->values[index] - from->values[index];
    /* Until the first switch, a failed first reading must stay what it is. */
    if ((__s64)(to->values[index] | from->values[index] | skipped) >= 0 &&
        (window->switches != 0 || (__s64)window->at.values[index] >= 0))
        window->at.values[index] += skipped;
    return 0;
}

GLOBAL int window_skip(Window *window, const Reading *from, const Reading *to) {
    if (!window || !from || !to || window->away)
        return 0;
    const __u32 mask = from->counters & to->counters;

    window->at.clock += to->clock - from->clock;
    window->began_ns += to->clock - from->clock;
    FOR_EACH_COUNTER(i, mask)
        window_skip_counter(window, from, to, i);
    return 0;
}
