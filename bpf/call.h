#pragma once

/* A call's entry and exit. An entry is counted with the CPU not held; for all the rest it is. */

#include "bpf/cache.h"

/* For a thread whose last call was never seen to end: its exit program was skipped. */
GLOBAL int call_forget(const Cpu *cpu) {
    return call_abandon(cpu, thread_find(bpf_get_current_task_btf()));
}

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

    if (unlikely(cpu->call != CALL_OUTSIDE)) {
        if (cpu->call & CALL_MEASURED)
            call_forget(cpu);
        cpu->call = CALL_OUTSIDE;
    }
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

/* The usual call: a native one, by a thread that is in the lead profile alone. The CPU's copy is current. */
static __always_inline bool is_lead_call(const Cpu *cpu, const struct task_struct *task, __u64 lead,
                                         __u64 number) {
    return likely(lead < PROFILE_SLOTS) && likely(number < LEAD_SLOTS) && likely(cpu->call == CALL_OUTSIDE) &&
           likely(!in_compat_call(task));
}

/* Does for that what call_enter() would. */
static __always_inline __u32 call_enter_lead(Cpu *cpu, __u64 lead, __u64 slot) {
    const Rule *rule = &config.rules[slot];
    barrier_var(rule);
    const __u64 bit = 1ULL << lead;
    if (unlikely(!(bit & rule->profiles))) {
        if (unlikely(bit & rule->watch))
            cpu->call = MAKE_CALL(CALL_ENTERED | rule->flags, slot, 0);
        return 0;
    }
    cpu->call = MAKE_CALL(CALL_ENTERED | rule->flags, slot, bit);
    return count_lead_entry(cpu, rule, lead, slot);
}

GLOBAL int call_prepare_details(Thread *thread, __u64 slot) {
    if (!thread || OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return 0;
    const Rule *rule = &config.rules[slot];
    if ((rule->flags & RULE_CLOSES) && (thread->choice.profiles & config.wants_fdtype))
        thread->fdtype = call_fdtype(thread, rule);
    if ((rule->flags & RULE_EXECS) && (thread->choice.profiles & config.wants_calls_traced))
        trace_save_exec_path(thread, rule);
    return 0;
}

/* Opens the window of a call that was chosen, as the last thing that the entry program does. */
static __always_inline void call_begin(Cpu *cpu, const struct pt_regs *regs, __u32 chosen) {
    struct task_struct *task = bpf_get_current_task_btf();
    const Call call = cpu->call;
    Thread *thread = thread_find(task);
    if (!thread) {
        count_outcome(cpu, chosen, CALL_SLOT(call), OUTCOME_LOST);
        return;
    }
    thread->choice = cpu->choice;
    thread->choice.profiles = chosen;
    thread->slot = CALL_SLOT(call);
    thread->fdtype = FDTYPE_NONE;
    read_arguments(task, regs, thread->arguments);
    if (unlikely(call & (RULE_CLOSES | RULE_EXECS)))
        call_prepare_details(thread, CALL_SLOT(call));

    window_reset(&thread->window);
    cpu->call = call | CALL_MEASURED;
    read_opening(cpu, cpu->counters, &thread->window.at);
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

/* Records the current thread's measured call, which ended at the reading in `cpu->now`. */
GLOBAL int call_finish(Cpu *cpu, Thread *thread, __s64 returned, __u32 result, __u32 ending) {
    if (!cpu || !thread)
        return 0;
    Sample *sample = &cpu->sample;
    __u64 slot = thread->slot;
    if (!window_close(cpu, &thread->window, &cpu->now, sample) || OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return call_abandon(cpu, thread);

    __u32 profiles = thread->choice.profiles & config.active;
    if (unlikely(thread->choice.profiles & CALIBRATION_BIT))
        calibration_publish(sample);
    if (unlikely(profiles & config.restricted)) {
        const __u32 permitted = scope_permitted(thread, profiles);
        count_outcome(cpu, profiles & ~permitted, slot, OUTCOME_LOST);
        profiles = permitted;
    }
    thread->choice.profiles = 0;
    if (!profiles)
        return 0;

    const Rule *rule = &config.rules[slot];
    sample->slot = slot;
    sample->returned = returned;
    sample->result = result;
    sample->ending = ending;
    sample->op = call_op(thread, rule);
    sample->bytes = (rule->flags & RULE_BYTES) && returned > 0 ? returned : 0;
    if (unlikely(profiles & config.wants_fdtype))
        sample->fdtype = rule->flags & RULE_CLOSES ? thread->fdtype : call_fdtype(thread, rule);
    deliver(sample, thread, &thread->choice, profiles);

    if (unlikely(((const struct task_struct *)bpf_get_current_task_btf())->seccomp.mode ==
                 SECCOMP_MODE_FILTER))
        note_seccomp_all(profiles);
    note_spending(cpu, profiles, 1 + sample->switches);
    /* The controller needs the cost of all this under the real load, with its real cache misses. */
    if (unlikely(++cpu->finished % 64 == 0)) {
        __sync_fetch_and_add(&tally.bookkeeping_ns, bpf_ktime_get_ns() - cpu->now.clock);
        __sync_fetch_and_add(&tally.bookkeeping_calls, 1);
    }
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
    return count_outcome(cpu, profiles, slot, OUTCOME_DENIED);
}

/* Every exit but that of an unmeasured call that succeeded. */
GLOBAL int call_end(Cpu *cpu, __u32 number, __s64 returned) {
    if (!cpu)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const bool was_read = cpu->task == (__u64)task && (cpu->call & CALL_MEASURED);
    if (was_read)
        read_closing(cpu, cpu->counters, &cpu->now);
    if (unlikely(!cache_is_current(cpu, task)) && !cache_reload(cpu))
        return 0;

    const Call call = cpu->call;
    cpu->call = CALL_OUTSIDE;
    if (!(call & CALL_ENTERED))
        return call == CALL_OUTSIDE && task->seccomp.mode != 0 ? call_denied(cpu, number, returned) : 0;

    Thread *thread = (call & (CALL_MEASURED | RULE_EXECS)) || cpu->special ? thread_find(task) : NULL;
    /* With this call's exit and the next one's entry both skipped, this is another call's exit. */
    if (unlikely(!(call & (RULE_EXECS | RULE_SIGRETURNS)) && slot_of(task, number) != CALL_SLOT(call)))
        return call_abandon(cpu, thread);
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
    if (unlikely(!thread))
        return count_outcome(cpu, CALL_COUNTED(call), CALL_SLOT(call), OUTCOME_LOST);
    return was_read ? call_finish(cpu, thread, returned, result, ENDED_RETURNED) : call_abandon(cpu, thread);
}
