#pragma once

/* Counting every call, and choosing the ones to measure. */

#include "bpf/maps.h"

GLOBAL int spare_claim(__u64 index, __u64 key) {
    if (OUT_OF_RANGE(index, SPARE_SLOTS))
        return false;
    __u64 owner = READ_ONCE(config.spares[index]);
    if (owner == 0)
        owner = __sync_val_compare_and_swap(&config.spares[index], 0, key);
    return owner == 0 || owner == key;
}

GLOBAL int spare_slot(__u64 key) {
    __u32 i = 0;
#pragma nounroll
    while (i < SPARE_SLOTS && !spare_claim(i, key))
        i++;
    return (int)(SLOT_SPARE + i);
}

/* The caller checks the range, for the verifier. */
static __always_inline __u64 slot_of(const struct task_struct *task, __u32 number) {
    if (unlikely(in_compat_call(task)))
        return number < SLOT_X32 - SLOT_COMPAT ? SLOT_COMPAT + number
                                               : (__u32)spare_slot(SPARE_KEY(1, number));
    if (likely(number < SLOT_COMPAT))
        return number;
    if (X32_BIT == 0 || (__s32)number < (__s32)X32_BIT)
        return (__u32)spare_slot(SPARE_KEY(0, number));
    number -= X32_BIT;
    return number < SLOT_SPARE - SLOT_X32 ? SLOT_X32 + number : (__u32)spare_slot(SPARE_KEY(2, number));
}

static __always_inline Counts *counts_of(const Cpu *cpu, __u32 profile, __u32 slot) {
    const __u32 index = COUNTS_INDEX(cpu->id, slot);
    struct CountTable *table = bpf_map_lookup_elem(&count_tables, &profile);
    return table ? bpf_map_lookup_elem(table, &index) : NULL;
}

static __always_inline ArenaHeader *header_of(__u64 profile) {
    struct Arena *arena = arena_of(profile, 0);
    const __u32 first = 0;
    return arena ? bpf_map_lookup_elem(arena, &first) : NULL;
}

GLOBAL int slot_touch(__u32 profile, __u64 slot) {
    ArenaHeader *header = header_of(profile);
    if (header && !OUT_OF_RANGE(slot, SLOTS))
        header->touched[slot] = 1;
    return 0;
}

/* One draw serves all profiles, so that those that thin tend to pick the same calls. */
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

static __always_inline bool is_one_profile(__u32 profiles) {
    __u32 less = profiles - 1;
    barrier_var(less); /* or the compiler counts the bits, in 15 instructions */
    return (profiles ^ less) > less;
}

/* The number of the lowest profile in a mask, by a de Bruijn sequence. */
static __always_inline __u64 lowest_profile(__u32 profiles) {
    const __u64 index = (((profiles & -profiles) * 0x09afU) >> 12) & 15;
    return (0xcd7ea84fb6935210ULL >> (index * 4)) & 15;
}

/* Counts an entry for one profile, and returns its bit if it is to be measured. The kernel never runs a
 * program twice at once on a CPU, so the increments need no lock even where it can be preempted. */
static __always_inline __u32 count_entry(Cpu *cpu, const Rule *rule, __u64 profile, __u64 slot, __u64 lot) {
    if (OUT_OF_RANGE(profile, CALIBRATION + 1))
        return 0;
    Counts *counts = counts_of(cpu, profile, slot);
    if (((config.lead >> profile) & 1) && !OUT_OF_RANGE(slot, LEAD_SLOTS)) {
        if (unlikely(cpu->tail.lead[slot].calls++ == 0))
            slot_touch(profile, slot);
    } else if (likely(counts) && unlikely(counts->calls++ == 0))
        slot_touch(profile, slot);

    const __u16 period = rule->periods[profile];
    if (likely(!is_drawn(lot, period)))
        return 0;
    if (counts)
        counts->started++;
    cpu->choice.weights[profile] = period;
    return 1U << profile;
}

GLOBAL int count_entry_for(Cpu *cpu, __u64 profile, __u64 slot, __u64 lot) {
    if (!cpu || OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return 0;
    return (int)count_entry(cpu, &config.rules[slot], profile, slot, lot);
}

GLOBAL int count_entries(Cpu *cpu, __u32 profiles, __u32 slot, __u64 lot) {
    __u32 chosen = 0;
    FOR_EACH_BIT(profile, profiles, CALIBRATION + 1)
        chosen |= count_entry_for(cpu, profile, slot, lot);
    return (int)chosen;
}

typedef enum Outcome {
    OUTCOME_ERROR,
    OUTCOME_INTERRUPTED,
    OUTCOME_DENIED,
    OUTCOME_LOST,
} Outcome;

GLOBAL int count_outcome_for(const Cpu *cpu, __u32 profile, __u32 slot, __u32 outcome) {
    Counts *counts = cpu ? counts_of(cpu, profile, slot) : NULL;
    if (!counts)
        return 0;
    if (outcome == OUTCOME_ERROR)
        counts->errors++;
    else if (outcome == OUTCOME_INTERRUPTED)
        counts->interrupted++;
    else if (outcome == OUTCOME_DENIED)
        counts->denied++;
    else /* any program may find a loss */
        __sync_fetch_and_add(&counts->lost, 1);
    return 0;
}

GLOBAL int count_outcome(const Cpu *cpu, __u32 profiles, __u32 slot, __u32 outcome) {
    FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS)
        count_outcome_for(cpu, profile, slot, outcome);
    return 0;
}

/* Wakes the controller when this CPU has measured more than it planned for. */
static __always_inline void note_spending(Cpu *cpu, __u32 profiles, __u32 windows) {
    if (!(profiles & config.controlled))
        return;
    if (cpu->control_round != config.control_round) {
        cpu->control_round = config.control_round;
        cpu->spent = 0;
    }
    const __u32 burst = config.burst;
    if (cpu->spent < burst) {
        cpu->spent += windows;
        if (cpu->spent >= burst)
            ring_bell(BELL_BURST, 0);
    }
}
