#include "bpf/row.h"
#include "bpf/maps.h"

GLOBAL int record_rowless(const Sample *sample, __u64 profile) {
    if (!sample)
        return 0;
    const RowKey *key = &sample->key;
    const Sums *sums = &sample->row.sums;
    struct StatsMap *map = stats_map_of(profile, key->group);
    if (!map)
        return 0;
    StatsHeader *header = header_of(profile);
    Sums *rowless = STATS_AT(map, Sums, STATS_ROWLESS(key->site));
    SiteStats *stats = STATS_AT(map, SiteStats, STATS_SITE(key->site));
    if (!header || !rowless || !stats)
        return 0;

    sums_add_shared(rowless, sums);
    if (key->group == 0 && sample->kind != SITE_TIMESLICE) {
        __sync_fetch_and_add(&header->stats.table_full, 1);
        __sync_fetch_and_add(&stats->info.rowless_runnable, sample->row.runnable);
        if (key->result & RESULT_FAILED)
            __sync_fetch_and_add(&stats->info.rowless_errors, sums->weight);
    }
#pragma unroll
    for (__u32 place = 0; place < GROUP_COLUMNS; place++)
        if ((key->missing >> place) & 1)
            __sync_fetch_and_add(&stats->moments[place].rowless_missing, sums->weight);
    return 0;
}

/* Linux 6.1 takes no key from a global function's argument, so the sample is found again where it lives. */
static __always_inline const Sample *sample_in_map(const Sample *sample, const Thread *thread,
                                                   const Cpu *cpu) {
    if (likely(sample->kind != SITE_REGION))
        return sample->kind == SITE_TIMESLICE ? &cpu->ended : &cpu->sample;
    const Pass *pass = pass_find(thread, sample->key.site - FIRST_REGION_SITE);
    if (!pass)
        return NULL;
    barrier_var(pass); /* or the compiler adds the offset before the check */
    return &pass->sample;
}

/* Before a thread's first row under a name. False when there is no room for it. */
static __always_inline bool writer_enrol(Thread *thread, const RowKey *key) {
    if (thread->enrolled != key->renames + 1U &&
        bpf_map_update_elem(&writers, &key->thread, &key->renames, BPF_ANY) != 0)
        return false;
    thread->enrolled = key->renames + 1U;
    return true;
}

static __always_inline bool row_add(const Sample *sample, Thread *thread, __u32 profile) {
    struct RowTable *table = bpf_map_lookup_elem(&row_tables, &profile);
    if (!table)
        return false;

    RowSums *row = bpf_map_lookup_elem(table, &sample->key);
    if (unlikely(!row)) {
        if (sample->key.thread != 0 && !writer_enrol(thread, &sample->key))
            return false;
        if (bpf_map_update_elem(table, &sample->key, &sample->row, BPF_NOEXIST) == 0) {
            StatsHeader *header = header_of(profile);
            if (header && __sync_fetch_and_add(&header->stats.rows_made, 1) == header->sweep_at)
                notify(NOTIFY_SWEEP);
            return true;
        }
        row = bpf_map_lookup_elem(table, &sample->key); /* another CPU may just have made it */
        if (!row)
            return false;
    }
    if (likely(sample->key.thread != 0)) {
        sums_add(&row->sums, &sample->row.sums);
        row->runnable += sample->row.runnable;
    } else {
        sums_add_shared(&row->sums, &sample->row.sums);
        __sync_fetch_and_add(&row->runnable, sample->row.runnable);
    }
    return true;
}

/* An atomic addition is a memory barrier only if its result is used. */
static __always_inline void add_in_order(__u32 *place, __u32 amount) {
    __u32 before = __sync_fetch_and_add(place, amount);
    barrier_var(before);
}

/* The daemon may take a row away only once nothing adds to it. For a thread's row that is when the thread has
 * exited or taken another name. Any CPU may add to a row with no thread, so its key has a generation: the
 * daemon starts a new one, waits until it has seen each CPU's `adding` at 0, and takes the rows of the old.
 */
GLOBAL int record_row(Sample *sample, Thread *thread, __u64 profile) {
    Cpu *cpu = this_cpu();
    if (!sample || !thread || !cpu || OUT_OF_RANGE(profile, PROFILE_BITS))
        return false;
    const Sample *in_map = sample_in_map(sample, thread, cpu);
    if (!in_map)
        return false;

    if (unlikely(sample->key.thread == 0)) {
        add_in_order(&cpu->head.adding, 1);
        sample->key.generation = READ_ONCE(config.profiles[profile].row_generation);
    }
    const bool has_room = row_add(in_map, thread, profile);
    if (unlikely(sample->key.thread == 0))
        add_in_order(&cpu->head.adding, -1);
    return has_room;
}
