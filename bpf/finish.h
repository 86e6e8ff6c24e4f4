#pragma once

/* Recording a measured call that has returned, or whose thread has exited. */

#include "bpf/cache.h"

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
    note_bookkeeping(cpu);
    return 0;
}
