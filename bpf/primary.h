#pragma once

/* Fast counting for one profile, the primary: `default`, or else the oldest.
 *
 * The usual call is a native one, by a thread that is in the primary profile alone. It is counted in the
 * CPU's own state, with no table and no function call. So are its failure, and the profile's timeslices. The
 * daemon adds these counts to the profile's own. A call that is drawn is measured like any other. */

#include "bpf/site.h"

/* A tp_btf program is given the registers, and a classic one the values. The other is NULL. */
typedef struct EntryArguments {
    const struct pt_regs *registers;
    const __u64 *values;
} EntryArguments;

/* The third argument of a native call, or else the second. */
static __always_inline __u64 entry_argument(EntryArguments arguments, bool is_third) {
    if (arguments.values)
        return is_third ? READ_ONCE(arguments.values[2]) : READ_ONCE(arguments.values[1]);
    return is_third ? THIRD_ARGUMENT(arguments.registers) : SECOND_ARGUMENT(arguments.registers);
}

typedef enum PrimaryEntry {
    PRIMARY_COUNTED,
    PRIMARY_DRAWN,   /* counted, and primary_begin() is next */
    PRIMARY_UNUSUAL, /* not counted */
} PrimaryEntry;

/* The CPU's copy is current, and has CALL_PRIMARY. */
static __always_inline PrimaryEntry primary_enter(Cpu *cpu, const struct task_struct *task, __u64 number,
                                                  EntryArguments arguments) {
    if (unlikely(in_compat_call(task)) || unlikely(number >= PRIMARY_SITES))
        return PRIMARY_UNUSUAL;
    PrimarySite *site = &cpu->tail.primary[number];
    barrier_var(site);
    const Call call = READ_ONCE(site->call);
    __u64 period = call >> CALL_PERIOD_SHIFT;
    barrier_var(period); /* or the compiler loads a constant to compare with */
    if (period == 0) {
        cpu->call = call;
        return PRIMARY_COUNTED;
    }

    if ((call & TRAIT_SIZE) && unlikely(entry_argument(arguments, call & TRAIT_SIZE_THIRD) >= LARGE_BYTES))
        return PRIMARY_UNUSUAL;
    /* The first goes the long way, which tells the daemon that the site is in use. */
    if (unlikely(site->calls++ == 0))
        return PRIMARY_UNUSUAL;
    cpu->call = call;
    return unlikely(is_drawn(draw(cpu), period)) ? PRIMARY_DRAWN : PRIMARY_COUNTED;
}

/* The number of the only profile in a mask, by a de Bruijn sequence. */
static __always_inline __u64 only_profile(__u32 profiles) {
    const __u64 index = ((profiles * 0x09afU) >> 12) & 15;
    return (0xcd7ea84fb6935210ULL >> (index * 4)) & 15;
}

/* Does the rest of site_begin() for a call that was drawn. */
static __always_inline bool primary_begin(Cpu *cpu) {
    Measurement *measurement = &cpu->measured.measurement;
    const Call call = cpu->call;
    __u64 number = CALL_SITE(call);
    __u64 profile = only_profile(CALL_COUNTED(call));
    if (OUT_OF_RANGE(number, PRIMARY_SITES) || OUT_OF_RANGE(profile, PROFILE_BITS))
        return false;

    __u32 period = call >> CALL_PERIOD_SHIFT;
    if (unlikely(cpu->budget.is_throttled) && (config.budgeted & config.primary))
        period = budget_weight(cpu, number, period);
    if (period == 0)
        return false;

    cpu->tail.primary[number].started++;
    measurement->site = number;
    measurement->serial = cpu->serial;
    measurement->choice.weights[profile] = period;
    measurement->choice.profiles = CALL_COUNTED(call);
    return true;
}

/* Counts the failure of an unmeasured call. False if it is not the usual one. */
static __always_inline bool primary_fail(Cpu *cpu, Call call, __u32 number) {
    __u64 site = CALL_SITE(call);
    if (!(cpu->outside & CALL_PRIMARY) || CALL_COUNTED(call) != cpu->scope || site != number ||
        OUT_OF_RANGE(site, PRIMARY_SITES))
        return false;
    cpu->tail.primary[site].errors++;
    return true;
}

/* Returns the other profiles. */
static __always_inline __u32 primary_count_timeslice(Cpu *cpu, __u32 profiles, __u64 runtime) {
    const __u32 primary = profiles & config.primary;
    if (likely(primary)) {
        cpu->head.timeslices++;
        cpu->head.runtime += runtime;
    }
    return profiles ^ primary;
}
