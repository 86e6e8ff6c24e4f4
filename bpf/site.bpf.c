#include "bpf/site.h"

GLOBAL int spare_claim(__u64 index, __u64 owner) {
    if (OUT_OF_RANGE(index, SPARE_SITES))
        return false;
    __u64 found = READ_ONCE(config.spares[index]);
    if (found == 0)
        found = __sync_val_compare_and_swap(&config.spares[index], 0, owner);
    return found == 0 || found == owner;
}

GLOBAL int spare_site(__u64 owner) {
    __u32 i = 0;
#pragma nounroll
    while (i < SPARE_SITES && !spare_claim(i, owner))
        i++;
    return (int)(FIRST_SPARE_SITE + i);
}

static __always_inline void site_touch(__u32 profile, __u64 site) {
    StatsHeader *header = header_of(profile);
    if (header && !OUT_OF_RANGE(site, SITES))
        header->touched[site] = 1;
}

/* The kernel never runs a tracepoint's program twice at once on a CPU, but it does a uprobe's. */
static __always_inline void count_up(__u64 *count, const Site *site) {
    if (unlikely(site->kind == SITE_REGION))
        __sync_fetch_and_add(count, 1);
    else
        ++*count;
}

GLOBAL int site_begin_for(Cpu *cpu, Measurement *measurement, __u64 profile, __u64 lot, __u32 size) {
    if (!cpu || !measurement || OUT_OF_RANGE(profile, CALIBRATION + 1))
        return 0;
    __u64 number = measurement->site;
    if (OUT_OF_RANGE(number, SITES))
        return 0;
    const Site *site = &config.sites[number];

    /* A timeslice is counted at its end, when the thread's name and credentials can be checked. */
    Counts *counts = site->kind == SITE_TIMESLICE ? NULL : counts_of(cpu, profile, number);
    if (counts) {
        if (unlikely(counts->calls == 0))
            site_touch(profile, number);
        count_up(&counts->calls, site);
    }

    const bool is_budgeted = ((config.budgeted >> profile) & 1) && site->kind != SITE_REGION;
    __u32 period = site->periods[profile];
    if (unlikely(size >= LARGE_BYTES) &&
        (size == SIZE_ALWAYS ||
         (is_budgeted && (period > 1 || cpu->budget.is_throttled) && budget_takes_large(cpu, size))))
        period = 1;
    else if (likely(!is_drawn(lot, period)))
        return 0;
    else if (unlikely(cpu->budget.is_throttled) && is_budgeted)
        period = budget_weight(cpu, number, period);
    if (period == 0)
        return 0;
    if (counts)
        count_up(&counts->started, site);
    measurement->choice.weights[profile] = period;
    return 1 << profile;
}

GLOBAL int site_begin(Cpu *cpu, Measurement *measurement, __u32 site, __u32 profiles, __u32 size) {
    if (!cpu || !measurement)
        return 0;
    const __u64 lot = draw(cpu);
    __u32 chosen = 0;

    measurement->site = site;
    measurement->serial = config.serial;
    FOR_EACH_BIT(profile, profiles, CALIBRATION + 1)
        chosen |= site_begin_for(cpu, measurement, profile, lot, size);
    measurement->choice.profiles = chosen;
    return (int)chosen;
}

GLOBAL int site_end(const Cpu *cpu, const Measurement *measurement, const Reading *now, Sample *ret) {
    if (!cpu || !measurement || !now || !ret)
        return LOSS_UNSEEN_END;
    __u64 number = measurement->site;
    if (OUT_OF_RANGE(number, SITES))
        return LOSS_UNSEEN_END;

    ret->choice = measurement->choice;
    ret->choice.profiles &= profiles_as_of(measurement->serial);
    sample_describe(cpu, number, ret);
    return window_close(&measurement->window, now, config.epochs[cpu->epoch & 1].dependent, ret);
}

GLOBAL int count_outcome_for(const Cpu *cpu, __u32 profile, __u64 site, __u32 outcome) {
    if (!cpu || OUT_OF_RANGE(site, SITES))
        return 0;
    Counts *counts = counts_of(cpu, profile, site);
    if (!counts)
        return 0;
    if (outcome == OUTCOME_ERROR)
        counts->errors++;
    else if (outcome == OUTCOME_INTERRUPTED)
        counts->interrupted++;
    else if (outcome == OUTCOME_DENIED) {
        site_touch(profile, site); /* no entry may ever have done so */
        counts->denied++;
    } else {
        StatsHeader *header = header_of(profile);
        __u64 kind = config.sites[site].kind;
        __u64 cause = outcome - OUTCOME_LOST;
        __sync_fetch_and_add(&counts->lost, 1); /* any program may find a loss */
        if (header && !OUT_OF_RANGE(kind, SITE_KINDS) && !OUT_OF_RANGE(cause, LOSS_CAUSES))
            __sync_fetch_and_add(&header->stats.lost[kind][cause], 1);
    }
    return 0;
}

GLOBAL int site_lose(const Cpu *cpu, Measurement *measurement, __u32 cause) {
    if (!measurement)
        return 0;
    const __u32 profiles = measurement->choice.profiles & profiles_as_of(measurement->serial);
    measurement->choice.profiles = 0;
    count_outcome(cpu, profiles, measurement->site, OUTCOME_LOST + cause);
    return 0;
}
