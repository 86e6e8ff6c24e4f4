#pragma once

/* A call's entry. It is counted with the CPU not held; for all the rest it is. */

#include "bpf/cache.h"

/* The profiles that count this call, for a thread with anything `special` in its scope. */
static __always_inline __u32 call_narrow(Cpu *cpu, const Rule *rule) {
    Thread *thread = thread_find(bpf_get_current_task_btf());
    if (!thread)
        return 0;
    if (cpu->scope & rule->profiles & CALIBRATION_BIT)
        return CALIBRATION_BIT;

    if (thread->armed && (rule->flags & RULE_EXECS)) {
        thread->lineage |= thread->armed;
        thread->armed = 0;
        cache_renew(cpu, thread);
    }
    return scope_narrow(thread, cpu->scope & rule->profiles & ~thread->armed);
}

/* For a thread whose last call was never seen to end. */
GLOBAL int call_forget(Cpu *cpu) {
    if (!cpu)
        return 0;
    const Call call = cpu->call;
    Thread *thread = call & RULE_EXECS ? thread_find(bpf_get_current_task_btf()) : NULL;
    cpu->call = 0;
    if (call & CALL_MEASURED)
        call_abandon(cpu, &cpu->measurement);
    if (thread)
        cache_renew(cpu, thread);
    return 0;
}

/* Counts any entry. True if it is to be measured, for `cpu->choice`. */
GLOBAL int call_enter(Cpu *cpu, __u32 number) {
    if (!cpu)
        return 0;
    const struct task_struct *task = bpf_get_current_task_btf();
    if (unlikely(!cache_is_current(cpu, task))) {
        hold_cpu();
        const bool loaded = cache_reload(cpu);
        release_cpu();
        if (!loaded || !cpu->scope)
            return 0;
    }

    if (unlikely(cpu->call & (CALL_MEASURED | RULE_EXECS))) {
        hold_cpu();
        call_forget(cpu);
        release_cpu();
    }
    cpu->call = CALL_ENTERED;
    __u64 slot = slot_of(task, number);
    if (OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return 0;
    const Rule *rule = &config.rules[slot];
    if (!(cpu->scope & rule->watch))
        return 0;

    __u32 counted = cpu->scope & rule->profiles;
    if (unlikely(cpu->special)) {
        hold_cpu();
        counted = call_narrow(cpu, rule);
        release_cpu();
    }
    cpu->call = MAKE_CALL(CALL_ENTERED | rule->flags, slot, (ProfileMask)counted);

    const __u64 lot = draw(cpu);
    const __u32 chosen = likely(is_one_profile(counted))
                             ? count_entry(cpu, rule, lowest_profile(counted), slot, lot)
                             : (__u32)count_entries(cpu, counted, slot, lot);
    if (likely(!chosen))
        return false;
    cpu->choice.profiles = chosen;
    return true;
}

GLOBAL int call_prepare_details(Measurement *measurement, __u64 slot) {
    if (!measurement || OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return 0;
    const Rule *rule = &config.rules[slot];
    if ((rule->flags & RULE_CLOSES) && (measurement->choice.profiles & config.wants_fdtype))
        measurement->fdtype = call_fdtype(measurement, rule);
    if ((rule->flags & RULE_EXECS) && (measurement->choice.profiles & config.wants_calls_traced))
        trace_save_exec_path(measurement, rule);
    return 0;
}

/* Opens the window of a call whose Choice is made, as the last thing that the entry program does. */
static __always_inline void call_begin(Cpu *cpu, const __u64 *context) {
    Measurement *measurement = &cpu->measurement;
    const Call call = cpu->call;

    measurement->slot = CALL_SLOT(call);
    measurement->fdtype = FDTYPE_NONE;
    read_arguments(bpf_get_current_task_btf(), (const struct pt_regs *)context[0], measurement->arguments);
    if (unlikely(call & (RULE_CLOSES | RULE_EXECS)))
        call_prepare_details(measurement, CALL_SLOT(call));

    window_reset(&measurement->window);
    cpu->call = call | CALL_MEASURED;
    read_opening(cpu, cpu->counters, &measurement->window.at);
}

/* Measures a call for the lead profile, or with no `lead`, for those in `cpu->choice`. Only the entry program
 * itself may call it: the way out is inside the window, and must be the same for the bias. */
APART void call_measure(Cpu *cpu, const __u64 *context, LeadSlot *lead, Call call) {
    Choice *choice = &cpu->measurement.choice;
    __u64 profile = lowest_profile(CALL_COUNTED(call));

    hold_cpu();
    if (!lead)
        *choice = cpu->choice;
    else if (!OUT_OF_RANGE(profile, PROFILE_SLOTS)) {
        lead->started++;
        choice->weights[profile] = call >> CALL_PERIOD_SHIFT;
        choice->profiles = CALL_COUNTED(call);
    }
    call_begin(cpu, context);
    release_cpu();
}

/* Does for the usual call what call_enter() and call_measure() would, with no table. That is a native call,
 * by a thread that is in the lead profile alone. False for any other, and for the CPU's first call of its
 * kind, of which the daemon must be told. The CPU's copy is current. */
static __always_inline bool call_enter_lead(Cpu *cpu, const __u64 *context, const struct task_struct *task) {
    const __u64 slot = READ_ONCE(context[1]);
    if (unlikely(in_compat_call(task)) || unlikely(slot >= LEAD_SLOTS))
        return false;
    LeadSlot *lead = &cpu->tail.lead[slot];
    barrier_var(lead);
    const Call call = READ_ONCE(lead->call);
    __u64 period = call >> CALL_PERIOD_SHIFT;
    barrier_var(period); /* or the compiler loads a constant to compare with */
    if (period == 0) {
        cpu->call = call;
        return true;
    }

    const __u64 before = lead->calls;
    if (unlikely(before == 0))
        return false;
    lead->calls = before + 1;
    cpu->call = call;
    if (unlikely(is_drawn(draw(cpu), period)))
        call_measure(cpu, context, lead, call);
    return true;
}
