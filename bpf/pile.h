#pragma once

/* Piles: the short way for a call that a thread repeats within one quantum, in a profile that measures all.
 *
 * Such a call is added to its slot's sums at once, as any other. But its row is behind a hash, and its
 * histograms are shared with every CPU, so what is due to those is piled up here, and handed over when the
 * pile is full, at a switch, and before a report. A call that would set a new minimum or maximum, or is
 * unusual in any other way, takes the long way. */

#include "bpf/details.h"
#include "bpf/record.h"

static __always_inline bool may_pile(__u32 profiles) {
    return profiles & config.piling & ~config.wants_calls_traced;
}

/* What the calls of one pile have in common. */
static __always_inline __u64 pile_tag(const struct task_struct *task, __u64 slot, __u64 op, __u64 profiles) {
    return slot | (__u64)(__u32)task->seccomp.mode << 14 | profiles << 16 | op << 32;
}

/* Parts the calls that tend to come together, such as read, pread64, lseek and epoll_wait. */
static __always_inline __u64 pile_number(__u64 slot) {
    return (slot * 1114 >> 8) % PILES;
}

static __always_inline Pile *pile_at(Cpu *cpu, __u64 number) {
    Pile *pile = &cpu->piles.items[number];
    barrier_var(pile); /* or the compiler works it out again for each member */
    return pile;
}

/* Calls may have been piled under a name, a scope or an epoch that no longer holds: no more join them. */
static __always_inline void piles_close(Cpu *cpu) {
    cpu->piles_open = 0;
    cpu->piles_seen = 0;
}

/* Hands over eight buckets. */
GLOBAL int pile_empty_buckets(Pile *pile, Histograms *histograms, __u64 place, __u64 word) {
    if (!pile || !histograms || OUT_OF_RANGE(place, GROUP_COLUMNS) || OUT_OF_RANGE(word, PILE_BUCKETS / 8))
        return 0;
    const __u8 *counts = &pile->columns[place].buckets[word * 8];
    __u64 *buckets = &histograms->buckets[place][word * 8];
#pragma unroll
    for (__u32 i = 0; i < 8; i++)
        if (counts[i])
            __sync_fetch_and_add(&buckets[i], counts[i]);
    return 0;
}

/* Leaves the column empty. With no `histograms`, its buckets are dropped. */
GLOBAL int pile_empty_column(Pile *pile, Histograms *histograms, Sums *sums, __u64 place) {
    if (!pile || !sums || OUT_OF_RANGE(place, GROUP_COLUMNS))
        return 0;
    PileColumn *column = &pile->columns[place];
    sums->raw[place] = column->raw;
    sums->bias[place] = column->bias * pile->count;
    column->raw = 0;
#pragma nounroll
    for (__u64 word = 0; word < PILE_BUCKETS / 8; word++)
        if (column->words[word]) {
            pile_empty_buckets(pile, histograms, place, word);
            column->words[word] = 0;
        }
    return 0;
}

/* Uses `cpu->sample`. The pile stays open if it was. */
GLOBAL int pile_empty(Cpu *cpu, __u64 number) {
    if (!cpu || OUT_OF_RANGE(number, PILES))
        return 0;
    Pile *pile = pile_at(cpu, number);
    Sample *sample = &cpu->sample;
    __u64 profile = pile->profile;
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    /* Its profile may have ended, and another have taken the bit. */
    const bool is_wanted =
        ((config.active >> profile) & 1) && config.profiles[profile].serial <= pile->serial;
    struct Arena *arena = is_wanted ? arena_of(profile, 0) : NULL;
    Histograms *histograms = arena ? ARENA_AT(arena, Histograms, ARENA_HISTOGRAMS(pile->histogram)) : NULL;

    pile->columns[COLUMN_WALL_TIME] = pile->columns[COLUMN_CPU_TIME];
    sample->key = pile->key;
    sample->sums = (Sums){.measured = pile->count, .weight = pile->count, .bytes = pile->bytes};
    FOR_EACH_PLACE(place, pile)
        pile_empty_column(pile, histograms, &sample->sums, place);
    pile->count = 0;
    pile->bytes = 0;
    cpu->head.piles_filled &= ~(1U << number);
    if (!histograms || !pile->has_row)
        return 0;
    /* After an unseen switch it is another thread, which cannot answer for a new row. */
    Thread *thread = thread_find(bpf_get_current_task_btf());
    record_row(SLOT_NATIVE, thread && (!pile->key.thread || pile->key.thread == thread->id) ? thread : NULL,
               profile);
    return 0;
}

GLOBAL int piles_empty(Cpu *cpu) {
    const __u32 filled = cpu ? cpu->head.piles_filled : 0;
    FOR_EACH_BIT(number, filled, PILES)
        pile_empty(cpu, number);
    return 0;
}

/* Takes a column's bias and range from those of the sample. False when no call can be piled. */
GLOBAL int pile_set_column(Pile *pile, const Sample *sample, const Shared *shared, __u64 place) {
    if (!pile || !sample || !shared || OUT_OF_RANGE(place, GROUP_COLUMNS))
        return false;
    __u64 profile = pile->profile;
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return false;
    __u64 source = config.profiles[profile].sources[place];
    if (OUT_OF_RANGE(source, SOURCES_MAX))
        return false;
    PileColumn *column = &pile->columns[place];
    if (pile->count == 0) {
        const Epoch *epoch = sample_epoch(sample);
        column->source = source;
        column->bias = epoch->bias[source];
        column->offset = -(net_count(0, column->bias) + (__s64)epoch->rare[source]);
    }

    const __s64 least = (__s64)~READ_ONCE(shared->spreads[place].min);
    const __s64 most = MIN((__s64)READ_ONCE(shared->spreads[place].max) - 1, PILE_VALUE_MAX);
    column->low = least > 0 ? least + column->offset : 0;
    column->high = most + column->offset;
    return column->offset >= 0 && least >= 0;
}

/* Opens a pile for the sample that has just gone the long way, or widens the one that it did not fit. */
GLOBAL int pile_open(Cpu *cpu, __u64 number, __u64 profile) {
    struct Arena *arena = arena_of(profile, 0);
    if (!cpu || !arena || OUT_OF_RANGE(number, PILES) || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    const Sample *sample = &cpu->sample;
    const Shared *shared = ARENA_AT(arena, Shared, ARENA_SHARED(sample->slot));
    Pile *pile = pile_at(cpu, number);
    pile->key = sample->key;
    pile->serial = cpu->serial;
    pile->histogram = sample->histogram;
    pile->sums_offset = ARENA_SUMS(sample->cpu, sample->slot);
    pile->places = sample->places;
    pile->profile = profile;
    pile->number = number;
    pile->has_row = config.profiles[profile].records != 0;

    __u32 fits = true;
    FOR_EACH_PLACE(place, pile)
        fits &= pile_set_column(pile, sample, shared, place);
    PileColumn *time = &pile->columns[COLUMN_CPU_TIME];
    const PileColumn *wall = &pile->columns[COLUMN_WALL_TIME];
    time->low = MAX(time->low, wall->low);
    time->high = MIN(time->high, wall->high);
    fits &= time->bias == wall->bias && time->offset == wall->offset;
    cpu->piles_open = (cpu->piles_open & ~(1U << number)) | (fits & 1) << number;
    return 0;
}

/* For a call that has gone the long way, in `profiles`, of which some may pile. The second of a kind in a row
 * opens a pile: most calls come once in a quantum, and would only pay for it. */
GLOBAL int pile_offer(Cpu *cpu, const Thread *thread, __u32 profiles) {
    if (!cpu || !thread)
        return 0;
    const Sample *sample = &cpu->sample;
    Piles *piles = &cpu->piles;
    if (piles->comm[0] != thread->comm[0] || piles->comm[1] != thread->comm[1]) {
        piles_close(cpu);
        piles->comm[0] = thread->comm[0];
        piles->comm[1] = thread->comm[1];
    }
    if (!is_one_profile(profiles) || sample->switches || sample->result || sample->key.missing)
        return 0;

    const __u64 number = pile_number(sample->slot);
    const __u64 tag = pile_tag(bpf_get_current_task_btf(), sample->slot, sample->op, profiles);
    const bool is_open = (cpu->piles_open >> number) & 1;
    const bool is_same = piles->tags[number] == tag && ((cpu->piles_seen >> number) & 1);
    if (((cpu->head.piles_filled >> number) & 1) && !(is_open && is_same))
        return 0;
    if (is_same)
        return pile_open(cpu, number, lowest_profile(profiles));
    piles->tags[number] = tag;
    cpu->piles_seen |= 1U << number;
    cpu->piles_open &= ~(1U << number);
    return 0;
}

/* The open pile for the measured call that has just succeeded, or NULL. */
static __always_inline Pile *pile_find(Cpu *cpu, const Rule *rule, __u64 slot) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const Measurement *measurement = &cpu->measurement;
    const __u64 number = pile_number(slot);
    const __u32 profiles = measurement->choice.profiles;
    if (!((cpu->piles_open >> number) & 1) || measurement->window.switches || !may_pile(profiles))
        return NULL;

    if (cpu->piles.tags[number] != pile_tag(task, slot, call_op(measurement, rule), profiles))
        return NULL;
    const __u64 *comm = comm_words(task);
    return cpu->piles.comm[0] == comm[0] && cpu->piles.comm[1] == comm[1] ? pile_at(cpu, number) : NULL;
}

static __always_inline bool pile_fits(const PileColumn *column, __u64 raw) {
    return likely(raw >= column->low) && likely(raw <= column->high);
}

static __always_inline void pile_add_column(PileColumn *column, __u64 raw) {
    column->raw += raw;
    __u64 bucket = small_bucket(at_least_0((__s64)raw - column->offset));
    barrier_var(bucket);
    column->buckets[bucket % PILE_BUCKETS]++;
}

#define FOR_EACH_COUNTER_PLACE(place, pile)                                             \
    _Pragma("unroll") for (__u32 place = COLUMN_WALL_TIME + 1; (place) < GROUP_COLUMNS; \
                           (place)++) if ((place) < (pile)->places)

/* Adds the window that ended at `cpu->now`. False when it does not fit. */
APART bool pile_add(Cpu *cpu, Pile *pile, __u64 bytes) {
    struct Arena *arena = arena_of(pile->profile, 0);
    Sums *sums = arena ? ARENA_AT(arena, Sums, READ_ONCE(pile->sums_offset)) : NULL;
    const Reading *at = &cpu->measurement.window.at;
    PileColumn *time = &pile->columns[COLUMN_CPU_TIME];
    const __u64 ns = cpu->now.clock - at->clock;
    if (!sums || !pile_fits(time, ns))
        return false;

    __u64 *raws = cpu->sample.column_raw;
    FOR_EACH_COUNTER_PLACE(place, pile) {
        const __u64 counter = pile->columns[place].source % COUNTERS_MAX;
        raws[place] = cpu->now.values[counter] - at->values[counter];
        /* A failed read at the end, like a counter that has run backwards, gives a value beyond any range. */
        if (unlikely((__s64)at->values[counter] < 0) || !pile_fits(&pile->columns[place], raws[place]))
            return false;
    }

    sums->measured++;
    sums->weight++;
    sums->bytes += bytes;
    pile->bytes += bytes;
    pile->count++;
    sums->raw[COLUMN_CPU_TIME] += ns;
    sums->raw[COLUMN_WALL_TIME] += ns;
    sums->bias[COLUMN_CPU_TIME] += time->bias;
    sums->bias[COLUMN_WALL_TIME] += time->bias;
    pile_add_column(time, ns);
    FOR_EACH_COUNTER_PLACE(place, pile) {
        sums->raw[place] += raws[place];
        sums->bias[place] += pile->columns[place].bias;
        pile_add_column(&pile->columns[place], raws[place]);
    }
    return true;
}
