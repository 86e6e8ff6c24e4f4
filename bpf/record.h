#pragma once

/* Adding a sample to a profile: its sums by slot, its spread and histogram, and its finer row.
 *
 * Where returns are mitigated, a call costs more than the work of a small function. So the usual sample goes
 * through few functions, and what is rare has its own. */

#include "bpf/row.h"

/* Regions and quanta have no bias taken off. */
static __always_inline __u64 sample_bias(const Sample *sample, __u64 source) {
    if (sample->slot >= SYSCALL_SLOTS)
        return 0;
    const Epoch *epoch = &config.epochs[sample->epoch & 1];
    return epoch->bias[source] + epoch->switch_bias[source] * sample->switches;
}

static __always_inline void raise_to(__u64 *place, __u64 value) {
#pragma unroll
    for (int attempt = 0; attempt < 3; attempt++) {
        const __u64 old = READ_ONCE(*place);
        if (likely(old >= value) || __sync_val_compare_and_swap(place, old, value) == old)
            return;
    }
}

GLOBAL int spread_widen(Spread *spread, __u64 value) {
    if (spread) {
        raise_to(&spread->max, value + 1);
        raise_to(&spread->min, ~value);
    }
    return 0;
}

static __always_inline void add_square(Spread *spread, __u64 value, __u64 weight) {
    if (value >> 16 == 0)
        __sync_fetch_and_add(&spread->squares[0], weight * value * value);
    else if (value >> 32 == 0)
        __sync_fetch_and_add(&spread->squares[1], weight * (value * value >> SQUARE_SHIFT));
    else
        __sync_fetch_and_add(&spread->squares[2], weight * (value >> SQUARE_SHIFT) * (value >> SQUARE_SHIFT));
}

/* Fills in one column of the sample's Sums, and adds it to what all CPUs share. */
static __always_inline void record_column(Sample *sample, const ProfileConfig *own, __u64 column, __u64 place,
                                          Spread *spread, __u64 *buckets) {
    __u64 source = own->sources[column];
    const __u64 weight = sample->weight;
    if (unlikely(OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1))) {
        sample->key.missing |= 1U << place;
        __sync_fetch_and_add(&spread->missing, weight);
        return;
    }

    const __u64 raw = sample->raw[source];
    const __u64 bias = sample_bias(sample, source);
    sample->sums.raw[place] = raw * weight;
    sample->sums.bias[place] = bias * weight;
    if (sample->slot == SLOT_QUANTUM)
        return;

    const __s64 net = (__s64)(raw - ((bias + (1U << BIAS_SHIFT) / 2) >> BIAS_SHIFT));
    if (unlikely(!((sample->valid >> own->partners[column]) & 1)))
        __sync_fetch_and_add(&spread->lone, net * (__s64)weight);
    if (own->thins)
        add_square(spread, raw, weight);

    const __s64 single = net + (bias ? (__s64)config.epochs[sample->epoch & 1].rare[source] : 0);
    const __u64 floored = (__u64)(single & ~(single >> 63));
    if (unlikely(floored >= READ_ONCE(spread->max) || ~floored > READ_ONCE(spread->min)))
        spread_widen(spread, floored);
    __u64 bucket = histogram_bucket(floored);
    if (!OUT_OF_RANGE(bucket, HISTOGRAM_BUCKETS))
        __sync_fetch_and_add(&buckets[bucket], weight);
}

GLOBAL int histogram_take(SlotInfo *info, __u32 profile) {
    ArenaHeader *header = header_of(profile);
    if (info && header)
        __sync_val_compare_and_swap(&info->histogram, 0,
                                    __sync_fetch_and_add(&header->histograms_taken, 1) + 1);
    return 0;
}

/* What a sample adds once, whatever the number of columns. Also finds its histogram. */
static __always_inline void record_slot(Sample *sample, __u32 profile, struct Arena *arena, SlotInfo *info) {
    if (unlikely(info->histogram == 0))
        histogram_take(info, profile);
    const __u64 number = READ_ONCE(info->histogram) - 1;
    sample->histogram = number < HISTOGRAMS_MAX ? number : HISTOGRAMS_MAX;
    if (sample->weight > 1)
        __sync_fetch_and_add(&info->thinning, (__u64)sample->weight * (sample->weight - 1));
    if (has_failed(sample)) {
        __u64 *count =
            ARENA_AT(arena, __u64, ARENA_ERRNO(sample->histogram, errno_bucket(sample->result)));
        if (count)
            __sync_fetch_and_add(count, sample->weight);
    }
}

GLOBAL int record_group(Sample *sample, Thread *thread, __u64 profile, __u64 group) {
    struct Arena *arena = arena_of(profile, group);
    if (!sample || !arena || OUT_OF_RANGE(profile, PROFILE_SLOTS) || OUT_OF_RANGE(group, GROUPS_MAX))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    Shared *shared = ARENA_AT(arena, Shared, ARENA_SHARED(sample->slot));
    if (!shared)
        return 0;
    if (READ_ONCE(sample->key.group) == 0)
        record_slot(sample, profile, arena, &shared->info);
    Histograms *histograms = ARENA_AT(arena, Histograms, ARENA_HISTOGRAMS(sample->histogram));
    if (!histograms)
        return 0;

    const __u64 weight = sample->weight;
    sample->sums = (Sums){.measured = 1,
                          .weight = weight,
                          .switches = weight * sample->switches,
                          .bytes = weight * sample->bytes};
    sample->key.missing = 0;
#pragma unroll
    for (__u64 place = 0; place < GROUP_COLUMNS; place++) {
        const __u64 column = group * GROUP_COLUMNS + place;
        if (column >= own->columns)
            break;
        record_column(sample, own, column, place, &shared->spreads[place], histograms->buckets[place]);
    }

    Sums *sums = ARENA_AT(arena, Sums, ARENA_SUMS(sample->cpu, sample->slot));
    if (!sums)
        return 0;
    /* Where preemption cannot be turned off, two threads of one CPU may be ending a region at once. */
    if (unlikely(sample->slot >= SLOT_REGION && sample->slot < SLOT_QUANTUM))
        sums_add_shared(sums, &sample->sums);
    else
        sums_add(sums, &sample->sums);

    if (own->records)
        record_row(sample->slot, thread, profile);
    return 0;
}

/* `weight` and the members that window_close() leaves are the caller's to set. */
static __always_inline int record_sample(Sample *sample, Thread *thread, __u64 profile) {
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    sample_set_key(sample, thread, profile);
#pragma unroll
    for (__u32 group = 0; group < GROUPS_MAX; group++) {
        if (group * GROUP_COLUMNS >= config.profiles[profile].columns)
            break;
        sample->key.group = group;
        record_group(sample, thread, profile, group);
    }
    return 0;
}
