#pragma once

/* A call's exit: its outcome, and the end of its window. */

#include "bpf/finish.h"

static __always_inline __u32 result_of(Call call, __s64 returned) {
    const __u64 number = 0 - (__u64)returned;
    if (likely(number - 1 >= ERRNO_MAX) || (call & RULE_SIGRETURNS))
        return 0;
    if (number == ERESTARTSYS || number == ERESTARTNOINTR || number == ERESTARTNOHAND ||
        number == ERESTART_RESTARTBLOCK)
        return RESULT_INTERRUPTED;
    return number;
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

/* Counts the failure of the usual call, with no table. False if the exit is not that simple. */
static __always_inline bool call_fail(Cpu *cpu, const __u64 *context) {
    const Call call = READ_ONCE(cpu->call);
    if ((call & CALL_HAS_WORK) || unlikely(!cache_is_current(cpu, bpf_get_current_task_btf())))
        return false;

    if (CALL_COUNTED(call)) {
        __u64 slot = CALL_SLOT(call);
        if (!(cpu->outside & CALL_LEAD) || CALL_COUNTED(call) != cpu->scope ||
            slot != call_number((const struct pt_regs *)context[0]) ||
            !is_failure(result_of(call, (__s64)context[1])) || OUT_OF_RANGE(slot, LEAD_SLOTS))
            return false;
        cpu->tail.lead[slot].errors++;
    }
    cpu->call = cpu->outside;
    return true;
}

/* Every exit but that of an unmeasured call that succeeded. */
APART void call_exit(Cpu *cpu, const __u64 *context) {
    if (call_fail(cpu, context))
        return;
    hold_cpu();
    const bool is_measured = cpu->task == (__u64)bpf_get_current_task_btf() && (cpu->call & CALL_MEASURED);
    if (is_measured)
        read_closing(cpu, cpu->counters, &cpu->now);
    call_end(cpu, call_number((const struct pt_regs *)READ_ONCE(context[0])), (__s64)READ_ONCE(context[1]),
             is_measured);
    release_cpu();
}
