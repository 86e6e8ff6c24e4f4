#pragma once

/* Copying a thread's state to its CPU and back. See state.h. */

#include "bpf/quantum.h"

static __always_inline bool cache_is_current(const Cpu *cpu, const struct task_struct *task) {
    return cpu->task == (__u64)task && cpu->generation == config.generation;
}

/* For each CPU, before the Config's generation is raised. */
GLOBAL int cache_outdate(__u32 id) {
    Cpu *cpu = cpu_at(id);
    if (cpu)
        __sync_fetch_and_add(&cpu->head.generation, GENERATION_STEP);
    return 0;
}

/* Also right for a CPU whose copy is not current, so that any program may read the counters. */
static __always_inline void cache_set_epoch(Cpu *cpu, __u32 scope) {
    if (unlikely(cpu->random == 0))
        cpu->random = (__u64)bpf_get_prandom_u32() << 32 | 1;
    cpu->id = bpf_get_smp_processor_id();
    cpu->epoch = (scope & CALIBRATION_BIT ? config.calibration_epoch : config.epoch) & 1;
    cpu->counters = config.epochs[cpu->epoch & 1].counters;
}

/* Gives up a measured call whose end was not seen, or cannot be trusted. */
GLOBAL int call_abandon(const Cpu *cpu, Measurement *measurement) {
    if (!measurement)
        return 0;
    count_outcome(cpu, measurement->choice.profiles, measurement->slot, OUTCOME_LOST);
    measurement->choice.profiles = 0;
    return 0;
}

GLOBAL int measurement_copy(Measurement *ret, const Measurement *measurement) {
    if (ret && measurement)
        *ret = *measurement;
    return 0;
}

/* Leaves the CPU's copy in no call. */
static __always_inline void cache_save(Cpu *cpu, Thread *thread) {
    thread->call = cpu->call;
    thread->call_serial = cpu->serial;
    thread->call_scope = cpu->scope;
    if (unlikely(cpu->call & CALL_MEASURED))
        measurement_copy(&thread->measurement, &cpu->measurement);
    cpu->call = 0;
}

/* Before the copy is overwritten. A call is still in it if the switch that took its thread away went unseen.
 */
static __always_inline void cache_drop(Cpu *cpu) {
    if (unlikely(cpu->call & CALL_MEASURED)) {
        cpu->measurement.choice.profiles &= profiles_as_of(cpu->serial);
        call_abandon(cpu, &cpu->measurement);
    }
}

/* The thread's scope is up to date. The caller sets `task`. */
static __always_inline void cache_load(Cpu *cpu, Thread *thread) {
    cache_drop(cpu);
    cache_set_epoch(cpu, thread->scope);
    const __u32 scope = scope_on_cpu(cpu, thread->scope | thread->armed);

    Call call = thread->call & CALL_ON_CPU ? 0 : thread->call;
    if (unlikely(thread->call_serial != thread->serial || thread->call_scope != scope)) {
        /* It may be in a call that began when nobody was watching. */
        const __u32 same = profiles_as_of(thread->call_serial);
        call &= ~(Call)(CALL_OUTSIDE | CALL_LEAD) & (~CALL_COUNTED_BITS | (Call)same << 32);
        thread->measurement.choice.profiles &= same;
    }
    if (unlikely(call & CALL_MEASURED))
        measurement_copy(&cpu->measurement, &thread->measurement);

    cpu->scope = scope;
    cpu->special = scope & (thread->armed | config.special);
    cpu->outside = !scope                                  ? 0
                   : scope == config.lead && !cpu->special ? CALL_OUTSIDE | CALL_LEAD
                                                           : CALL_OUTSIDE;
    cpu->call = call & CALL_OUTSIDE ? cpu->outside : call;
    cpu->serial = thread->serial;
    cpu->generation = thread->generation;
    cpu->tracked = (thread->scope | thread->armed | thread->regions | (call & CALL_ENTERED)) != 0;
    thread->call = cpu->tracked ? CALL_ON_CPU : 0;
    thread->call_serial = thread->serial;
    thread->call_scope = scope;
}

/* For a thread that finds the copy missing or out of date as it runs. The CPU is held. */
GLOBAL int cache_reload(Cpu *cpu) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_create(task);
    if (!cpu)
        return false;
    if (!thread) {
        __sync_fetch_and_add(&tally.no_storage, 1);
        return false;
    }

    WRITE_ONCE(cpu->busy, true);
    if (cpu->task == (__u64)task && cpu->tracked)
        cache_save(cpu, thread);
    if (thread->generation != config.generation)
        scope_refresh_current(thread);
    cache_load(cpu, thread);
    cpu->task = (__u64)task;

    const Quantum *quantum = &cpu->quantum;
    const __u32 profiles = scope_on_cpu(cpu, thread->scope) & ~CALIBRATION_BIT;
    if (cpu->head.running != profiles ||
        (profiles && (quantum->task != (__u64)task || quantum->serial != thread->serial)))
        quantum_cut(cpu, thread);
    WRITE_ONCE(cpu->busy, false);
    return true;
}

/* For a thread whose scope or numbers have just changed by its own doing. */
static __always_inline void cache_renew(Cpu *cpu, Thread *thread) {
    thread->generation = 0;
    cache_reload(cpu);
}
