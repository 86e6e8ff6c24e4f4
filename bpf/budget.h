#pragma once

/* The probe's part in holding Measure=auto to the overhead budget. See shared/budget.h. */

#include "bpf/maps.h"

/* One draw serves all profiles, so that they tend to pick the same calls. */
static __always_inline __u64 draw(Cpu *cpu) {
    const __u64 random = cpu->random;
    cpu->random = random * 6364136223846793005ULL + 1;
    return random >> 32;
}

static __always_inline bool is_drawn(__u64 lot, __u64 period) {
    __u64 high = (lot * period) >> 32;
    barrier_var(high); /* or the compiler loads a constant to compare with */
    return high == 0;
}

static __always_inline void follow_round(Cpu *cpu) {
    CpuBudget *budget = &cpu->budget;
    if (likely(budget->round == config.limits.round))
        return;
    if (budget->is_throttled)
        __builtin_memset(cpu->throttled, 0, sizeof(cpu->throttled));
    *budget = (CpuBudget){.round = config.limits.round, .windows = budget->windows};
}

static __always_inline void budget_spend(Cpu *cpu, __u32 more) {
    cpu->budget.windows += more;
    if (likely(cpu->budget.windows < WINDOWS_AT_ONCE))
        return;
    const __u64 windows =
        __sync_fetch_and_add(&probe_stats.windows, cpu->budget.windows) + cpu->budget.windows;

    follow_round(cpu);
    cpu->budget.windows = 0;
    cpu->budget.is_throttled |= windows > config.limits.throttle_at;
    if (windows > config.limits.notify_at && !cpu->budget.has_notified) {
        cpu->budget.has_notified = true;
        notify(NOTIFY_BURST);
    }
}

/* For a call or timeslice that was drawn at this period: its weight, or 0 if it is not to be measured. */
static __always_inline __u32 budget_weight(Cpu *cpu, __u32 site, __u32 period) {
    if (cpu->budget.round != config.limits.round)
        return period;

    __u64 index = site;
    barrier_var(index); /* or the compiler drops a mask that the verifier needs */
    __u8 *windows = &cpu->throttled[index % sizeof(cpu->throttled)];
    const __u32 factor = throttle_factor(period, *windows);
    if (!is_drawn(draw(cpu), factor))
        return 0;
    *windows += *windows < 255;
    return period * factor;
}

/* Whether a call of this size may be singled out. That depends on nothing that the call has cost. */
static __always_inline bool budget_takes_large(Cpu *cpu, __u64 bytes) {
    follow_round(cpu);
    const __u32 most = config.limits.large_max;
    if (cpu->budget.large >= most || bytes < (__u64)LARGE_BYTES
                                                 << (cpu->budget.large * LARGE_DOUBLINGS / most))
        return false;
    cpu->budget.large++;
    return true;
}
