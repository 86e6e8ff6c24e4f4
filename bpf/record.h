#pragma once

/* Adding a sample to a profile: its sums by slot, its spread and histogram, and its finer row.
 *
 * Where returns are mitigated, a call costs more than the work of a small function. So the usual sample goes
 * through few functions, and what is rare has its own. */

#include "bpf/row.h"
#include "bpf/spread.h"

static __always_inline __u32 sample_epoch_number(const Sample *sample) {
    return sample->slot < SYSCALL_SLOTS ? sample->epoch & 1 : EPOCH_NO_BIAS;
}

static __always_inline const Epoch *sample_epoch(const Sample *sample) {
    return &config.epochs[sample_epoch_number(sample)];
}

static __always_inline __u64 sample_bias(const Sample *sample, const Epoch *epoch, __u64 source) {
    return epoch_bias(epoch, source, sample->switches);
}

/* With no branch: the net cost of a cheap call is on either side of 0 by chance. */
static __always_inline __u64 at_least_0(__s64 value) {
    __s64 sign = value >> 63;
    barrier_var(sign);
    return value & ~sign;
}

/* Fills in the sample's part for one group of columns. */
static __always_inline void sample_set_columns(Sample *sample, const __u8 sources[GROUP_COLUMNS]) {
    const Epoch *epoch = sample_epoch(sample);
    const __u64 weight = sample->weight;

    sample->sums = (Sums){.measured = 1,
                          .weight = weight,
                          .switches = weight * sample->switches,
                          .bytes = weight * sample->bytes};
    sample->key.missing = 0;
    FOR_EACH_PLACE(place, sample) {
        __u64 source = sources[place];
        if (unlikely(OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1))) {
            sample->key.missing |= 1U << place;
            sample->singles[place] = SINGLE_MISSING;
            continue;
        }
        const __u64 raw = sample->raw[source];
        const __u64 bias = sample_bias(sample, epoch, source);
        const __s64 single = net_count(raw, bias) + (__s64)epoch->rare[source];
        sample->column_raw[place] = raw;
        sample->singles[place] = at_least_0(single);
        sample->sums.raw[place] = raw * weight;
        sample->sums.bias[place] = bias * weight;
    }
}

/* For each column of a group in which any is missing. */
GLOBAL int record_gap(const Sample *sample, Shared *shared, __u64 profile, __u64 place) {
    if (!sample || !shared || OUT_OF_RANGE(profile, PROFILE_SLOTS) || OUT_OF_RANGE(place, GROUP_COLUMNS))
        return 0;
    Spread *spread = &shared->spreads[place];
    if (sample->singles[place] == SINGLE_MISSING) {
        __sync_fetch_and_add(&spread->missing, sample->weight);
        return 0;
    }

    const ProfileConfig *own = &config.profiles[profile];
    __u64 column = (__u64)sample->key.group * GROUP_COLUMNS + place;
    if (sample->slot == SLOT_QUANTUM || OUT_OF_RANGE(column, SOURCES_MAX) ||
        ((sample->valid >> own->partners[column]) & 1))
        return 0;
    __u64 source = own->sources[column];
    if (!OUT_OF_RANGE(source, SOURCES_MAX))
        __sync_fetch_and_add(
            &spread->lone, net_count(sample->raw[source], sample_bias(sample, sample_epoch(sample), source)) *
                               (__s64)sample->weight);
    return 0;
}

GLOBAL int record_gaps(const Sample *sample, Shared *shared, __u64 profile) {
    if (sample)
        FOR_EACH_PLACE(place, sample)
            record_gap(sample, shared, profile, place);
    return 0;
}

GLOBAL int histogram_take(SlotInfo *info, __u32 profile) {
    ArenaHeader *header = header_of(profile);
    if (info && header)
        slot_take_histograms(info, header);
    return 0;
}

/* The number of the slot's histograms, which it takes at its first sample. */
static __always_inline __u32 histogram_of(SlotInfo *info, __u32 profile) {
    if (unlikely(info->histogram == 0))
        histogram_take(info, profile);
    return slot_histograms(info);
}

GLOBAL int record_errno(const Sample *sample, __u32 profile) {
    struct Arena *arena = arena_of(profile, 0);
    if (!sample || !arena)
        return 0;
    __u64 *count = ARENA_AT(arena, __u64, ARENA_ERRNO(sample->histogram, errno_bucket(sample->result)));
    if (count)
        __sync_fetch_and_add(count, sample->weight);
    return 0;
}

/* What a sample adds once, whatever the number of columns. */
static __always_inline void record_slot(const Sample *sample, __u32 profile, SlotInfo *info) {
    if (sample->weight > 1)
        __sync_fetch_and_add(&info->thinning, (__u64)sample->weight * (sample->weight - 1));
    if (unlikely(is_failure(sample->result)))
        record_errno(sample, profile);
}

GLOBAL int record_group(Sample *sample, Thread *thread, __u64 profile, __u64 group) {
    struct Arena *arena = arena_of(profile, group);
    if (!sample || !arena || OUT_OF_RANGE(profile, PROFILE_SLOTS) || OUT_OF_RANGE(group, GROUPS_MAX))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    Sums *sums = ARENA_AT(arena, Sums, ARENA_SUMS(sample->cpu, sample->slot));
    Shared *shared = ARENA_AT(arena, Shared, ARENA_SHARED(sample->slot));
    if (!sums || !shared)
        return 0;
    (void)READ_ONCE(sums->measured); /* see spreads_add_squares() */
    if (sample->key.group == 0)
        sample->histogram = histogram_of(&shared->info, profile);
    sample->places = own->columns - group * GROUP_COLUMNS;
    sample_set_columns(sample, &own->sources[group * GROUP_COLUMNS]);

    Histograms *histograms = ARENA_AT(arena, Histograms, ARENA_HISTOGRAMS(sample->histogram));
    if (histograms && sample->slot != SLOT_QUANTUM) {
        if (own->thins)
            spreads_add_squares(sample, shared, histograms);
        spreads_add(sample, shared, histograms);
    }
    if (unlikely(sample->key.missing))
        record_gaps(sample, shared, profile);
    if (READ_ONCE(sample->key.group) == 0)
        record_slot(sample, profile, &shared->info);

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
    sample_make_key(sample, thread, profile, &sample->key);
#pragma unroll
    for (__u32 group = 0; group < GROUPS_MAX; group++) {
        if (group * GROUP_COLUMNS >= config.profiles[profile].columns)
            break;
        sample->key.group = group;
        record_group(sample, thread, profile, group);
    }
    return 0;
}
