#pragma once

/* Adding a sample's Sums to its finer row. Once it is set, a sample's key and Sums are all that is read. */

#include "bpf/count.h"
#include "bpf/scope.h"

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

static __always_inline void sample_make_key(const Sample *sample, const Thread *thread, __u64 profile,
                                            RowKey *key) {
    const __u32 records = config.profiles[profile].records;

    *key = (RowKey){.slot = sample->slot, .result = sample->result};
    if (likely(records & RECORD_THREAD)) {
        key->thread = thread->id;
        key->process_start = thread->process_start;
        key->tid = thread->tids[profile];
        key->pid = thread->pids[profile];
        key->renames = thread->renames;
    }
    if (likely(records & RECORD_COMM))
        __builtin_memcpy(__builtin_assume_aligned(key->comm, 8), thread->comm, COMM_SIZE);
    if (likely(records & RECORD_CGROUP))
        key->cgroup = thread->cgroup;
    if (likely((records & RECORD_OP) || sample->slot >= SLOT_REGION))
        key->op = sample->op;
    if (unlikely(records & RECORD_CPU))
        key->cpu = sample->cpu;
    if (unlikely(records & RECORD_FDTYPE))
        key->fdtype = sample->fdtype;
    if (unlikely(!(records & RECORD_RESULT)) && is_failure(sample->result))
        key->result = RESULT_FAILED;
}

/* For a sample that found no room among the finer rows. */
GLOBAL int record_rowless(const Sample *sample, __u64 profile) {
    if (!sample)
        return 0;
    const __u32 group = sample->key.group;
    struct Arena *arena = arena_of(profile, group);
    if (!arena)
        return 0;
    sums_add_shared(ARENA_AT(arena, Sums, ARENA_ROWLESS(sample->key.slot)), &sample->sums);

    ArenaHeader *header = header_of(profile);
    Shared *shared = ARENA_AT(arena, Shared, ARENA_SHARED(sample->key.slot));
    if (!header || !shared)
        return 0;
    if (group == 0 && sample->key.slot != SLOT_QUANTUM) {
        __sync_fetch_and_add(&header->table_full, sample->sums.measured);
        if (is_failure(sample->key.result))
            __sync_fetch_and_add(&shared->info.rowless_errors, sample->sums.weight);
    }
#pragma unroll
    for (__u32 place = 0; place < GROUP_COLUMNS; place++)
        if ((sample->key.missing >> place) & 1)
            __sync_fetch_and_add(&shared->spreads[place].rowless_missing, sample->sums.weight);
    return 0;
}

/* The sample that is being recorded for a slot. Linux 6.1 takes no key from a global function's argument,
 * so it is looked up again where it lives. */
static __always_inline const Sample *sample_in_map(__u32 slot) {
    if (unlikely(slot >= SLOT_REGION && slot < SLOT_QUANTUM)) {
        const Passes *passes = passes_find(bpf_get_current_task_btf());
        if (!passes)
            return NULL;
        barrier_var(passes); /* or the compiler adds the offset before the check */
        return &passes->sample;
    }
    const Cpu *cpu = this_cpu();
    if (!cpu)
        return NULL;
    barrier_var(cpu);
    return slot == SLOT_QUANTUM ? &cpu->quantum.ended.sample : &cpu->sample;
}

/* Before a thread's first row. False when there is no room for it. */
static __always_inline bool writer_enrol(Thread *thread) {
    const __u64 id = thread->id;
    const __u8 yes = 1;
    thread->has_rows = bpf_map_update_elem(&writers, &id, &yes, BPF_ANY) == 0;
    return thread->has_rows;
}

/* For a sample whose row was not found. False when there is no room for it. */
GLOBAL int row_make(__u32 slot, Thread *thread, __u32 profile) {
    const Sample *sample = sample_in_map(slot);
    struct RowTable *table = bpf_map_lookup_elem(&row_tables, &profile);
    if (!sample || !thread || !table)
        return false;

    if (sample->key.thread != 0 && !thread->has_rows && !writer_enrol(thread))
        return false;
    if (bpf_map_update_elem(table, &sample->key, &sample->sums, BPF_NOEXIST) == 0) {
        ArenaHeader *header = header_of(profile);
        if (header && __sync_fetch_and_add(&header->rows_made, 1) == header->sweep_at)
            ring_bell(BELL_SWEEP, profile);
        return true;
    }
    Sums *row = bpf_map_lookup_elem(table, &sample->key); /* another CPU may just have made it */
    sums_add_shared(row, &sample->sums);
    return row != NULL;
}

static __always_inline void record_row(__u32 slot, Thread *thread, __u32 profile) {
    const Sample *sample = sample_in_map(slot);
    const __u32 key = profile;
    struct RowTable *table = bpf_map_lookup_elem(&row_tables, &key);
    if (!sample)
        return;

    Sums *row = table ? bpf_map_lookup_elem(table, &sample->key) : NULL;
    if (likely(row && sample->key.thread != 0))
        sums_add(row, &sample->sums);
    else if (row)
        sums_add_shared(row, &sample->sums);
    else if (!row_make(slot, thread, profile))
        record_rowless(sample, profile);
}
