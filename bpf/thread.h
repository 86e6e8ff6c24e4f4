#pragma once

/* Making a thread's state, and copying it to its CPU and back. See state.h. */

#include "bpf/site.h"

/* Replaces whatever an earlier task at that address has left. */
static __always_inline Thread *thread_create(const struct task_struct *task, __u64 flags) {
    const __u64 key = (__u64)task;
    const long failure = bpf_map_update_elem(&threads, &key, blank, flags);
    Thread *thread = bpf_map_lookup_elem(&threads, &key);
    if (thread && !failure) {
        thread->task = key;
        thread->id = __sync_fetch_and_add(&probe_stats.threads, 1) + 1;
    }
    return thread;
}

static __always_inline Thread *thread_ensure(const struct task_struct *task) {
    Thread *thread = thread_find(task);
    return likely(thread) ? thread : thread_create(task, BPF_NOEXIST);
}

static __always_inline bool copy_is_current(const Cpu *cpu, const struct task_struct *task) {
    return cpu->task == (__u64)task && cpu->generation == config.generation;
}

/* Also right for a CPU whose copy is not current, so that any program may read the counters. */
static __always_inline void cpu_set_epoch(Cpu *cpu, __u32 scope) {
    if (unlikely(cpu->random == 0))
        cpu->random = (__u64)bpf_get_prandom_u32() << 32 | 1;
    cpu->id = bpf_get_smp_processor_id();
    cpu->epoch = (scope & CALIBRATION_BIT ? config.calibration_epoch : config.epoch) & 1;
    cpu->counters = config.epoch_counters[cpu->epoch & 1];
    cpu->misses = config.epoch_misses[cpu->epoch & 1];
}

int measured_call_copy(MeasuredCall *ret, const MeasuredCall *call);

/* Leaves the CPU's copy in no call. */
static __always_inline void thread_save(Cpu *cpu, Thread *thread) {
    thread->call = cpu->call;
    thread->call_serial = cpu->serial;
    thread->call_scope = cpu->scope;
    if (unlikely(cpu->call & CALL_MEASURED))
        measured_call_copy(&thread->measured, &cpu->measured);
    cpu->call = 0;
}

/* Before the copy is overwritten. A call is still in it if the switch that took its thread away went unseen.
 */
static __always_inline void copy_discard(Cpu *cpu) {
    if (unlikely(cpu->call & CALL_MEASURED))
        site_lose(cpu, &cpu->measured.measurement, LOSS_UNSEEN_SWITCH);
}

/* The thread's scope is up to date. The caller sets the CPU's `task`. */
static __always_inline void thread_load(Cpu *cpu, Thread *thread) {
    copy_discard(cpu);
    cpu_set_epoch(cpu, thread->scope);
    const __u32 scope = scope_on_cpu(cpu, thread->scope | thread->armed);

    Call call = thread->call & CALL_ON_CPU ? 0 : thread->call;
    if (unlikely(thread->call_serial != thread->serial || thread->call_scope != scope)) {
        /* It may be in a call that began when nobody was watching. */
        const __u32 same = profiles_as_of(thread->call_serial);
        call &= ~(Call)(CALL_OUTSIDE | CALL_PRIMARY) & (~CALL_COUNTED_BITS | (Call)same << 32);
    }
    if (unlikely(call & CALL_MEASURED))
        measured_call_copy(&cpu->measured, &thread->measured);

    cpu->head.last_call = 0;
    cpu->scope = scope;
    cpu->checked = scope & (thread->armed | config.checks_each_call);
    cpu->outside = !scope                                     ? 0
                   : scope == config.primary && !cpu->checked ? CALL_OUTSIDE | CALL_PRIMARY
                                                              : CALL_OUTSIDE;
    cpu->call = call & CALL_OUTSIDE ? cpu->outside : call;
    cpu->serial = thread->serial;
    cpu->generation = thread->generation;
    cpu->tracked = (thread->scope | thread->armed | thread->open_regions | (call & CALL_ENTERED)) != 0;
    thread->call = cpu->tracked ? CALL_ON_CPU : 0;
    thread->call_serial = thread->serial;
    thread->call_scope = scope;
}

/* For a thread that finds the copy missing or out of date as it runs. `has_changed` says that its scope or
 * its numbers have changed by its own doing. False when there is no memory for it. */
int thread_reload(Cpu *cpu, __u32 has_changed);
/* Makes the current thread's state if there is none, and brings its scope up to date. */
int thread_refresh(void);
/* At its last switch. */
int thread_delete(const Thread *thread);
