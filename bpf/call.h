#pragma once

/* A call's entry and exit. An entry is counted with the CPU not held; for all the rest it is. */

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

/* Counts any entry, and returns the profiles that are to measure it. */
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

    if (unlikely(cpu->call & CALL_MEASURED)) { /* its exit program was skipped */
        hold_cpu();
        call_abandon(cpu, &cpu->measurement);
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
    return likely(is_one_profile(counted)) ? (int)count_entry(cpu, rule, lowest_profile(counted), slot, lot)
                                           : count_entries(cpu, counted, slot, lot);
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

/* Measures a call for the lead profile, with that weight; or with none, for those in `cpu->choice`. */
APART void call_measure(Cpu *cpu, const __u64 *context, __u64 lead, __u32 weight) {
    Choice *choice = &cpu->measurement.choice;

    hold_cpu();
    if (weight == 0)
        *choice = cpu->choice;
    else if (!OUT_OF_RANGE(lead, PROFILE_SLOTS)) {
        choice->weights[lead] = weight;
        choice->profiles = 1U << lead;
    }
    call_begin(cpu, context);
    release_cpu();
}

APART void call_enter_any(Cpu *cpu, const __u64 *context) {
    const __u32 chosen = call_enter(cpu, context[1]);
    if (unlikely(chosen)) {
        cpu->choice.profiles = chosen;
        call_measure(cpu, context, 0, 0);
    }
}

/* The usual call: a native one, by a thread that is in the lead profile alone. The CPU's copy is current. */
static __always_inline bool is_lead_call(const Cpu *cpu, const struct task_struct *task, __u64 number) {
    return likely(cpu->call & CALL_LEAD) && likely(!in_compat_call(task)) && likely(number < LEAD_SLOTS);
}

static __always_inline void call_draw_lead(Cpu *cpu, const __u64 *context, __u64 lead, __u64 slot,
                                           __u64 period) {
    if (unlikely(is_drawn(draw(cpu), period)) && !OUT_OF_RANGE(slot, LEAD_SLOTS)) {
        cpu->head.lead.started[slot]++;
        call_measure(cpu, context, lead, period);
    }
}

/* For the CPU's first call of its kind. */
APART void call_enter_first(Cpu *cpu, const __u64 *context, __u64 lead, __u64 slot, __u64 period) {
    slot_touch(lead, slot);
    call_draw_lead(cpu, context, lead, slot, period);
}

/* Does for the usual call what call_enter_any() would, with no table. */
static __always_inline void call_enter_lead(Cpu *cpu, const __u64 *context, __u64 scope, __u64 slot) {
    const Rule *rule = &config.rules[slot];
    barrier_var(rule);
    if (!(scope & rule->profiles)) {
        cpu->call = MAKE_CALL(CALL_ENTERED | rule->flags, 0, 0);
        return;
    }
    cpu->call = MAKE_CALL(CALL_ENTERED | rule->flags, slot, scope);
    const __u64 lead = READ_ONCE(cpu->lead);
    if (unlikely(lead >= PROFILE_SLOTS))
        return;
    const __u64 period = rule->periods[lead];
    if (unlikely(cpu->head.lead.calls[slot]++ == 0))
        call_enter_first(cpu, context, lead, slot, period);
    else
        call_draw_lead(cpu, context, lead, slot, period);
}

static __always_inline __u32 result_of(Call call, __s64 returned) {
    const __u64 number = 0 - (__u64)returned;
    if (likely(number - 1 >= ERRNO_MAX) || (call & RULE_SIGRETURNS))
        return 0;
    if (number == ERESTARTSYS || number == ERESTARTNOINTR || number == ERESTARTNOHAND ||
        number == ERESTART_RESTARTBLOCK)
        return RESULT_INTERRUPTED;
    return number;
}

GLOBAL int note_seccomp(__u32 profile) {
    ArenaHeader *header = header_of(profile);
    if (header && !header->saw_seccomp)
        header->saw_seccomp = true;
    return 0;
}

GLOBAL int note_seccomp_all(__u32 profiles) {
    FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS)
        note_seccomp(profile);
    return 0;
}

static __always_inline void calibration_publish(const Sample *sample) {
    __builtin_memcpy(tally.calibration_raw, sample->raw, sizeof(sample->raw));
    tally.calibration_valid = sample->valid;
    tally.calibration_switches = sample->switches;
    tally.calibration_count++;
}

GLOBAL int time_bookkeeping(const Cpu *cpu) {
    if (cpu) {
        __sync_fetch_and_add(&tally.bookkeeping_ns, bpf_ktime_get_ns() - cpu->now.clock);
        __sync_fetch_and_add(&tally.bookkeeping_calls, 1);
    }
    return 0;
}

/* The controller needs the cost of recording under the real load, with its real cache misses. */
static __always_inline void note_bookkeeping(Cpu *cpu) {
    if (unlikely(++cpu->finished % 64 == 0))
        time_bookkeeping(cpu);
}

static __always_inline __u64 call_bytes(const Rule *rule, __s64 returned) {
    return (rule->flags & RULE_BYTES) && returned > 0 ? returned : 0;
}

/* Records the current thread's measured call, which ended at the reading in `cpu->now`. */
GLOBAL int call_finish(Cpu *cpu, __s64 returned, __u32 result, __u32 ending) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_find(task);
    if (!cpu)
        return 0;
    Measurement *measurement = &cpu->measurement;
    Sample *sample = &cpu->sample;
    __u64 slot = measurement->slot;
    if (!thread || !window_close(cpu, &measurement->window, &cpu->now, sample) ||
        OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return call_abandon(cpu, measurement);

    __u32 profiles = measurement->choice.profiles & config.active;
    if (unlikely(measurement->choice.profiles & CALIBRATION_BIT))
        calibration_publish(sample);
    if (unlikely(profiles & config.restricted)) {
        const __u32 permitted = scope_permitted(thread, profiles);
        count_outcome(cpu, profiles & ~permitted, slot, OUTCOME_LOST);
        profiles = permitted;
    }
    if (!profiles)
        return 0;

    const Rule *rule = &config.rules[slot];
    sample->slot = slot;
    sample->returned = returned;
    sample->result = result;
    sample->ending = ending;
    sample->op = call_op(measurement, rule);
    sample->bytes = call_bytes(rule, returned);
    if (unlikely(profiles & config.wants_fdtype))
        sample->fdtype = rule->flags & RULE_CLOSES ? measurement->fdtype : call_fdtype(measurement, rule);
    deliver(sample, thread, &measurement->choice, profiles);

    if (unlikely(task->seccomp.mode == SECCOMP_MODE_FILTER))
        note_seccomp_all(profiles);
    note_spending(cpu, profiles, 1 + sample->switches);
    if (may_pile(profiles) && !(rule->flags & RULE_EXECS))
        pile_offer(cpu, thread, profiles);
    note_bookkeeping(cpu);
    return 0;
}

/* An exit that had no entry, in a thread with a seccomp filter. */
GLOBAL int call_denied(Cpu *cpu, __u32 number, __s64 returned) {
    const struct task_struct *task = bpf_get_current_task_btf();
    /* -1 is what execve and sigreturn leave behind, and what a tracer sets to skip a call. */
    if (!cpu || (__s32)number == -1)
        return 0;
    __u64 slot = slot_of(task, number);
    if (OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return 0;
    const Rule *rule = &config.rules[slot];
    __u32 profiles = cpu->scope & rule->profiles;
    if (!profiles || ((rule->flags & RULE_FORKS) && returned == 0)) /* a new child, on x86-64 */
        return 0;
    if (cpu->special) {
        Thread *thread = thread_find((struct task_struct *)task);
        profiles = thread ? scope_narrow(thread, profiles & ~thread->armed) : 0;
    }
    note_seccomp_all(profiles);
    FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS) /* no entry may ever have done so */
        slot_touch(profile, slot);
    return count_outcome(cpu, profiles, slot, OUTCOME_DENIED);
}

/* The short way for a measured call, whose window has closed. False when it must go the long way. */
static __always_inline bool call_pile(Cpu *cpu, __u64 slot, __s64 returned) {
    if (slot >= SLOT_COMPAT || slot != cpu->measurement.slot || (__u64)returned >= (__u64)-ERRNO_MAX ||
        cpu->generation != config.generation)
        return false;
    const Rule *rule = &config.rules[slot];
    Pile *pile = pile_find(cpu, rule, slot);
    if (!pile || !pile_add(cpu, pile, call_bytes(rule, returned)))
        return false;
    cpu->call = cpu->outside;
    if (unlikely(pile->count == PILE_CALLS_MAX))
        pile_empty(cpu, pile->number);
    else
        cpu->piles_filled |= 1U << pile->number;
    note_bookkeeping(cpu);
    return true;
}

/* Closes the window of a measured call. False if there is more to do. */
static __always_inline bool call_close(Cpu *cpu, const __u64 *context) {
    read_closing(cpu, cpu->counters, &cpu->now);
    if (!cpu->piles_open)
        return false;
    WRITE_ONCE(cpu->busy, true);
    barrier();
    const bool is_piled = call_pile(cpu, call_number((const struct pt_regs *)context[0]), (__s64)context[1]);
    barrier();
    WRITE_ONCE(cpu->busy, false);
    return is_piled;
}

/* `was_read` says that `cpu->now` holds the end of its window. */
GLOBAL int call_end(Cpu *cpu, __u32 number, __s64 returned, __u32 was_read) {
    struct task_struct *task = bpf_get_current_task_btf();
    if (!cpu || (unlikely(!cache_is_current(cpu, task)) && !cache_reload(cpu)))
        return 0;

    const Call call = cpu->call;
    cpu->call = cpu->outside;
    if (!(call & CALL_ENTERED))
        return (call & CALL_OUTSIDE) && task->seccomp.mode != 0 ? call_denied(cpu, number, returned) : 0;
    if (!(call & (CALL_COUNTED_BITS | CALL_MEASURED | RULE_EXECS)))
        return 0;

    /* With this call's exit and the next one's entry both skipped, this is another call's exit. */
    if (unlikely(!(call & (RULE_EXECS | RULE_SIGRETURNS)) && slot_of(task, number) != CALL_SLOT(call)))
        return call & CALL_MEASURED ? call_abandon(cpu, &cpu->measurement) : 0;
    Thread *thread = unlikely((call & RULE_EXECS) || cpu->special) ? thread_find(task) : NULL;
    if (unlikely(call & RULE_EXECS) && thread) /* a thread that is not the leader takes over its TID */
        cache_renew(cpu, thread);

    const __u32 result = result_of(call, returned);
    if (result != 0) {
        const __u32 counted = CALL_COUNTED(call);
        count_outcome(cpu, cpu->special ? scope_permitted(thread, counted) : counted, CALL_SLOT(call),
                      result == RESULT_INTERRUPTED ? OUTCOME_INTERRUPTED : OUTCOME_ERROR);
    }
    if (!(call & CALL_MEASURED))
        return 0;
    if (unlikely(!was_read))
        return call_abandon(cpu, &cpu->measurement);
    WRITE_ONCE(cpu->busy, true);
    call_finish(cpu, returned, result, ENDED_RETURNED);
    WRITE_ONCE(cpu->busy, false);
    return 0;
}

/* Every exit but that of an unmeasured call that succeeded. */
APART void call_exit(Cpu *cpu, const __u64 *context) {
    const struct task_struct *task = bpf_get_current_task_btf();
    if (unlikely(!cpu->tracked) && cache_is_current(cpu, task))
        return;

    hold_cpu();
    const bool is_measured = cpu->task == (__u64)task && (cpu->call & CALL_MEASURED);
    if (!is_measured || !call_close(cpu, context))
        call_end(cpu, call_number((const struct pt_regs *)READ_ONCE(context[0])),
                 (__s64)READ_ONCE(context[1]), is_measured);
    release_cpu();
}
