#pragma once

/* Adding a sample to a profile: its sums by slot, its spread and histogram, and its finer row. */

#include "bpf/count.h"
#include "bpf/scope.h"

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

static __always_inline void add_square(Spread *spread, __u64 value, __u64 weight) {
    if (value >> 16 == 0)
        __sync_fetch_and_add(&spread->squares[0], weight * value * value);
    else if (value >> 32 == 0)
        __sync_fetch_and_add(&spread->squares[1], weight * (value * value >> SQUARE_SHIFT));
    else
        __sync_fetch_and_add(&spread->squares[2], weight * (value >> SQUARE_SHIFT) * (value >> SQUARE_SHIFT));
}

static __always_inline void add_to_bucket(struct Arena *arena, const ArenaLayout *layout,
                                          const Sample *sample, __u32 column, __u32 bucket) {
    __u64 *count = ARENA_AT(arena, __u64, ARENA_BUCKET(layout, sample->histogram, column, bucket));
    if (count)
        __sync_fetch_and_add(count, sample->weight);
}

/* Fills in one column of the sample's Sums, and adds it to what all CPUs share. */
GLOBAL int record_column(Sample *sample, __u64 profile, __u64 column, __u64 place) {
    struct Arena *arena = arena_of(profile);
    if (!sample || !arena || OUT_OF_RANGE(profile, PROFILE_SLOTS) || OUT_OF_RANGE(column, SOURCES_MAX) ||
        OUT_OF_RANGE(place, GROUP_COLUMNS))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    __u64 source = own->sources[column];
    Spread *spread = ARENA_AT(arena, Spread, ARENA_SPREAD(&own->layout, sample->slot, column));
    if (!spread)
        return 0;

    const __u64 weight = sample->weight;
    if (unlikely(OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1))) {
        sample->key.missing |= 1U << place;
        __sync_fetch_and_add(&spread->missing, weight);
        return 0;
    }

    const __u64 raw = sample->raw[source];
    const __u64 bias = sample_bias(sample, source);
    sample->sums.raw[place] = raw * weight;
    sample->sums.bias[place] = bias * weight;
    if (sample->slot == SLOT_QUANTUM)
        return 0;

    const __s64 net = (__s64)(raw - ((bias + (1U << BIAS_SHIFT) / 2) >> BIAS_SHIFT));
    if (unlikely(!((sample->valid >> own->partners[column]) & 1)))
        __sync_fetch_and_add(&spread->lone, net * (__s64)weight);
    if (own->thins)
        add_square(spread, raw, weight);

    const __s64 single = net + (bias ? (__s64)config.epochs[sample->epoch & 1].rare[source] : 0);
    const __u64 floored = (__u64)(single & ~(single >> 63));
    raise_to(&spread->max, floored + 1);
    raise_to(&spread->min, ~floored);
    if (sample->histogram < HISTOGRAMS_MAX)
        add_to_bucket(arena, &own->layout, sample, column, histogram_bucket(floored));
    return 0;
}

#define SUMS_WORDS (sizeof(Sums) / sizeof(__u64))

static __always_inline void sums_add(Sums *sums, const Sums *more) {
#pragma unroll
    for (__u32 i = 0; i < SUMS_WORDS; i++)
        ((__u64 *)sums)[i] += ((const __u64 *)more)[i];
}

GLOBAL int sums_add_shared(Sums *sums, const Sums *more) {
    if (!sums || !more)
        return 0;
#pragma unroll
    for (__u32 i = 0; i < SUMS_WORDS; i++)
        __sync_fetch_and_add(&((__u64 *)sums)[i], ((const __u64 *)more)[i]);
    return 0;
}

GLOBAL int record_rowless_missing(const Sample *sample, __u64 profile, __u32 column) {
    struct Arena *arena = arena_of(profile);
    if (!sample || !arena || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    Spread *spread =
        ARENA_AT(arena, Spread, ARENA_SPREAD(&config.profiles[profile].layout, sample->slot, column));
    if (spread)
        __sync_fetch_and_add(&spread->rowless_missing, sample->weight);
    return 0;
}

/* For a sample that found no room among the finer rows. */
GLOBAL int record_rowless(const Sample *sample, __u64 profile) {
    struct Arena *arena = arena_of(profile);
    if (!sample || !arena || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    const ArenaLayout *layout = &config.profiles[profile].layout;
    const __u32 group = sample->key.group;
    sums_add_shared(ARENA_AT(arena, Sums, ARENA_ROWLESS(layout, sample->slot, group)), &sample->sums);

    ArenaHeader *header = header_of(profile);
    SlotInfo *info = ARENA_AT(arena, SlotInfo, ARENA_INFO(layout, sample->slot));
    if (group == 0 && header && info && sample->slot != SLOT_QUANTUM) {
        __sync_fetch_and_add(&header->table_full, 1);
        if (sample->result != 0 && sample->result != RESULT_INTERRUPTED)
            __sync_fetch_and_add(&info->rowless_errors, sample->weight);
    }
    const __u32 missing = sample->key.missing;
    FOR_EACH_BIT(place, missing, GROUP_COLUMNS)
        record_rowless_missing(sample, profile, group * GROUP_COLUMNS + place);
    return 0;
}

/* The sample that is being recorded for a slot. Linux 6.1 takes no key from a global function's argument,
 * so it is looked up again where it lives. */
static __always_inline const Sample *sample_in_map(__u32 slot) {
    if (unlikely(slot >= SLOT_REGION && slot < SLOT_QUANTUM)) {
        const Passes *passes = passes_find(bpf_get_current_task_btf());
        return passes ? &passes->sample : NULL;
    }
    const Cpu *cpu = this_cpu();
    if (!cpu)
        return NULL;
    return slot == SLOT_QUANTUM ? &cpu->quantum.ended.sample : &cpu->sample;
}

/* False when there is no room for the row. */
GLOBAL int record_row(__u32 slot, Thread *thread, __u32 profile) {
    const Sample *sample = sample_in_map(slot);
    struct RowTable *table = bpf_map_lookup_elem(&row_tables, &profile);
    if (!sample || !thread || !table)
        return false;

    Sums *row = bpf_map_lookup_elem(table, &sample->key);
    if (likely(row && sample->key.thread != 0)) {
        sums_add(row, &sample->sums);
        return true;
    }
    if (!row) {
        if (sample->key.thread != 0 && !thread->has_rows) {
            const __u64 id = thread->id;
            const __u8 yes = 1;
            if (bpf_map_update_elem(&writers, &id, &yes, BPF_ANY) != 0)
                return false;
            thread->has_rows = true;
        }
        if (bpf_map_update_elem(table, &sample->key, &sample->sums, BPF_NOEXIST) == 0) {
            ArenaHeader *header = header_of(profile);
            if (header && __sync_fetch_and_add(&header->rows_made, 1) == header->sweep_at)
                ring_bell(BELL_SWEEP, profile);
            return true;
        }
        row = bpf_map_lookup_elem(table, &sample->key); /* another CPU may just have made it */
    }
    sums_add_shared(row, &sample->sums);
    return row != NULL;
}

GLOBAL int record_group(Sample *sample, Thread *thread, __u64 profile, __u32 group) {
    if (!sample || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    const __u64 weight = sample->weight;
    sample->sums = (Sums){.measured = 1,
                          .weight = weight,
                          .switches = weight * sample->switches,
                          .bytes = weight * sample->bytes};
    sample->key.group = group;
    sample->key.missing = 0;
#pragma unroll
    for (__u32 place = 0; place < GROUP_COLUMNS; place++)
        if (group * GROUP_COLUMNS + place < own->layout.columns)
            record_column(sample, profile, group * GROUP_COLUMNS + place, place);

    struct Arena *arena = arena_of(profile);
    Sums *sums =
        arena ? ARENA_AT(arena, Sums, ARENA_SUMS(&own->layout, sample->cpu, sample->slot, group)) : NULL;
    if (!sums)
        return 0;
    /* Where preemption cannot be turned off, two threads of one CPU may be ending a region at once. */
    if (unlikely(sample->slot >= SLOT_REGION && sample->slot < SLOT_QUANTUM))
        sums_add_shared(sums, &sample->sums);
    else
        sums_add(sums, &sample->sums);

    if (own->records && !record_row(sample->slot, thread, profile))
        record_rowless(sample, profile);
    return 0;
}

/* All ones when the profile records that key. */
#define IF_RECORDED(records, key) (0 - (__u64)(((records) / (key)) & 1))

GLOBAL int sample_set_key(Sample *sample, const Thread *thread, __u64 profile) {
    if (!sample || !thread || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    __u32 records = config.profiles[profile].records;
    barrier_var(records);
    RowKey *key = &sample->key;
    key->slot = sample->slot;
    key->thread = thread->id & IF_RECORDED(records, RECORD_THREAD);
    key->tid = thread->tids[profile] & IF_RECORDED(records, RECORD_THREAD);
    key->renames = thread->renames & IF_RECORDED(records, RECORD_THREAD);
    key->pid = thread->pids[profile] & IF_RECORDED(records, RECORD_PROCESS);
    key->process_start = thread->process_start & IF_RECORDED(records, RECORD_PROCESS);
    ((__u64 *)key->comm)[0] = thread->comm[0] & IF_RECORDED(records, RECORD_COMM);
    ((__u64 *)key->comm)[1] = thread->comm[1] & IF_RECORDED(records, RECORD_COMM);
    key->cgroup = thread->cgroup & IF_RECORDED(records, RECORD_CGROUP);
    key->cpu = sample->cpu & IF_RECORDED(records, RECORD_CPU);
    key->fdtype = sample->fdtype & IF_RECORDED(records, RECORD_FDTYPE);
    key->op = sample->slot >= SLOT_REGION ? sample->op : sample->op & IF_RECORDED(records, RECORD_OP);
    key->result = sample->result;
    if (!(records & RECORD_RESULT) && sample->result != 0 && sample->result != RESULT_INTERRUPTED)
        key->result = RESULT_FAILED;
    return 0;
}

/* What a sample adds once, whatever the number of columns. Also finds its histogram. */
GLOBAL int record_slot(Sample *sample, __u64 profile) {
    struct Arena *arena = arena_of(profile);
    if (!sample || !arena || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    const ArenaLayout *layout = &config.profiles[profile].layout;
    SlotInfo *info = ARENA_AT(arena, SlotInfo, ARENA_INFO(layout, sample->slot));
    if (!info)
        return 0;

    if (unlikely(info->histogram == 0)) {
        ArenaHeader *header = header_of(profile);
        if (header)
            __sync_val_compare_and_swap(&info->histogram, 0,
                                        __sync_fetch_and_add(&header->histograms_taken, 1) + 1);
    }
    sample->histogram = READ_ONCE(info->histogram) - 1;
    if (sample->weight > 1)
        __sync_fetch_and_add(&info->thinning, (__u64)sample->weight * (sample->weight - 1));
    if (sample->result != 0 && sample->result != RESULT_INTERRUPTED && sample->histogram < HISTOGRAMS_MAX)
        add_to_bucket(arena, layout, sample, layout->columns, errno_bucket(sample->result));
    return 0;
}

/* `weight` and the members that window_close() leaves are the caller's to set. */
static __always_inline int record_sample(Sample *sample, Thread *thread, __u64 profile) {
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    record_slot(sample, profile);
    sample_set_key(sample, thread, profile);
#pragma unroll
    for (__u32 group = 0; group < GROUPS_MAX; group++)
        if (group < config.profiles[profile].layout.groups)
            record_group(sample, thread, profile, group);
    return 0;
}

/* Brings the current thread's number and name up to date, before its samples are recorded. */
static __always_inline void thread_identify(Thread *thread) {
    if (unlikely(thread->id == 0))
        thread->id = __sync_fetch_and_add(&tally.threads, 1) + 1;

    __u64 comm[2] = {0};
    current_comm(comm);
    if (unlikely(comm[0] != thread->comm[0] || comm[1] != thread->comm[1])) {
        thread->comm[0] = comm[0];
        thread->comm[1] = comm[1];
        thread->renames++;
    }
}
