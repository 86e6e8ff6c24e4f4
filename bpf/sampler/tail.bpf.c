#include "bpf/sampler/tail.h"

#define SHARE_SHIFT 16

GLOBAL int tail_open(Cpu *cpu) {
    if (!cpu || (cpu->call & CALL_MEASURED))
        return 0;
    MeasuredCall *measured = &cpu->measured;

    measured_call_reset(measured);
    measured->measurement.choice.profiles = 0;
    measured->measurement.site = CALL_SITE(cpu->call);
    measured->measurement.serial = cpu->serial;
    cpu->call |= CALL_MEASURED;
    counters_open(cpu, &measured->measurement.window.at);
    return 0;
}

GLOBAL int tail_tick(Cpu *cpu) {
    if (!cpu || cpu->busy || cpu->is_entering || cpu->task != (__u64)bpf_get_current_task_btf() ||
        cpu->generation != cpu->head.generation || !(CALL_COUNTED(cpu->call) & config.sampled))
        return 0;
    const __u32 timer_ns = READ_ONCE(cpu->head.timer_period_ns);
    const __u32 period_ns = tail_period(timer_ns);
    if (timer_ns == 0 || cpu->head.timer.all % (period_ns / timer_ns) != 0)
        return 0;
    Ticks *ticks = &cpu->measured.ticks;

    tail_open(cpu);
    ticks->count++;
    ticks->period_ns = period_ns;
    ticks->sum_ns += ticks->period_ns;
    ticks->last_ns = bpf_ktime_get_ns() - cpu->measured.measurement.window.at.clock;
    return 0;
}

GLOBAL int tail_offer(Cpu *cpu, __u32 profiles) {
    if (!cpu)
        return 0;
    Sample *sample = &cpu->sample;
    const __u32 unchosen = profiles & ~sample->choice.profiles;
    bool is_sampled = unchosen != 0;

    FOR_EACH_BIT(profile, profiles, PROFILE_BITS) {
        if ((unchosen >> profile) & 1)
            sample->choice.weights[profile] = 0;
        is_sampled |= sample->choice.weights[profile] > 1;
    }
    if (!is_sampled)
        return 0;
    sample->choice.profiles |= unchosen;
    sample->is_offered = true;
    sample->ticks = cpu->measured.ticks;
    sample->has_exact_bytes = sample->bytes >= LARGE_BYTES && budget_takes_large(cpu, sample->bytes);
    return 0;
}

GLOBAL int tail_claim_for(const Cpu *cpu, __u32 profile) {
    Counts *counts = cpu ? counts_of(cpu, profile, cpu->measured.measurement.site) : NULL;
    if (counts)
        counts->started++;
    return 0;
}

GLOBAL int tail_claim(Cpu *cpu, __u32 profiles) {
    if (!cpu)
        return 0;
    const __u32 unchosen = profiles & ~cpu->measured.measurement.choice.profiles;

    FOR_EACH_BIT(profile, unchosen, PROFILE_BITS)
        tail_claim_for(cpu, profile);
    cpu->measured.measurement.choice.profiles |= unchosen;
    return 0;
}

GLOBAL int tail_weigh(Sample *sample, __u64 profile) {
    const Cpu *cpu = this_cpu();
    __u64 site = sample ? sample->facts.site : SITES;
    if (!sample || !cpu || OUT_OF_RANGE(profile, PROFILE_BITS) || OUT_OF_RANGE(site, SITES))
        return false;

    const __u64 time = sample->raw[SOURCE_CPU_TIME] + 1;
    __u64 limit = tail_period(sample->timer_period_ns) / config.sites[site].periods[profile];
    limit = sample->timer_period_ns == 0 ? time : limit > TAIL_LIMIT_MIN_NS ? limit : TAIL_LIMIT_MIN_NS;

    const Ticks *ticks = &sample->ticks;
    const bool ends_at_tick = ticks->count > 0 && (__s64)(time - ticks->last_ns) <= (__s64)limit;
    const __u64 tail_ns = ticks->sum_ns - (ends_at_tick ? ticks->period_ns : 0);
    /* Such a call is recorded for certain, so it counts as one. */
    const bool is_seen = tail_ns > 0 || sample->has_exact_bytes;

    sample->weight = is_seen ? 1 : sample->drawn;
    sample->tail_ticks = ticks->count - ends_at_tick;
    if (sample->drawn > 0) {
        const __u64 part = limit < time ? (limit << SHARE_SHIFT) / time : 1 << SHARE_SHIFT;
        sample->share = (1 << SHARE_SHIFT) + (sample->drawn - 1) * part;
        return true;
    }
    sample->share = (tail_ns << SHARE_SHIFT) / time;
    Counts *counts = is_seen ? counts_of(cpu, profile, site) : NULL;
    if (counts)
        counts->started++;
    return counts != NULL;
}

static __always_inline __u64 share_of(__u64 value, __u64 share) {
    return (value * share + (1 << SHARE_SHIFT) / 2) >> SHARE_SHIFT;
}

/* The sums are those of a weight of 1. No timer sees the time off the CPU, so that stays with the draw. */
GLOBAL int tail_scale(Sample *sample) {
    if (!sample)
        return 0;
    Sums *sums = &sample->row.sums;
    const __u64 off_raw = (sums->raw[COLUMN_WALL_TIME] - sums->raw[COLUMN_CPU_TIME]) * sample->drawn;
    const __u64 off_bias = (sums->bias[COLUMN_WALL_TIME] - sums->bias[COLUMN_CPU_TIME]) * sample->drawn;

#pragma unroll
    for (__u32 place = 0; place < GROUP_COLUMNS; place++) {
        sums->raw[place] = share_of(sums->raw[place], sample->share);
        sums->bias[place] = share_of(sums->bias[place], sample->share);
    }
    if (sample->key.group == 0) {
        sums->raw[COLUMN_WALL_TIME] = sums->raw[COLUMN_CPU_TIME] + off_raw;
        sums->bias[COLUMN_WALL_TIME] = sums->bias[COLUMN_CPU_TIME] + off_bias;
    }
    return 0;
}
