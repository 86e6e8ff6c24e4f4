#pragma once

/* Scheduling quanta: all that a thread in scope spends between two switches, the probe included. They
 * give the scope's and the threads' totals, and are thinned like calls. */

#include "bpf/trace.h"
#include "bpf/window.h"

GLOBAL int quantum_count(const Cpu *cpu, __u32 profile, __u64 runtime) {
    Counts *counts = cpu ? counts_of(cpu, profile, SLOT_QUANTUM) : NULL;
    if (counts) {
        counts->calls++;
        counts->runtime += runtime;
    }
    return 0;
}

/* Records the quantum that quantum_end() has left, if any. It is apart so that the syscall programs, which
 * now and then end a quantum, can leave this to the thread's next switch, and need not carry its code. */
GLOBAL int quantum_deliver(Cpu *cpu, Thread *thread) {
    if (!cpu || !thread || !cpu->quantum.ended.choice.profiles)
        return 0;
    EndedQuantum *ended = &cpu->quantum.ended;
    const __u32 profiles = ended->choice.profiles & profiles_as_of(ended->serial);
    ended->choice.profiles = 0;
    if (ended->task == (__u64)bpf_get_current_task_btf()) {
        deliver(cpu, &ended->sample, thread, &ended->choice, profiles);
        note_spending(cpu, profiles, 1);
    }
    return 0;
}

/* Ends the current thread's quantum. `now` has been read if the quantum is being measured. */
GLOBAL int quantum_end(Cpu *cpu, Thread *thread, const Reading *now, __u32 ending) {
    if (!cpu || !thread)
        return 0;
    const struct task_struct *task = bpf_get_current_task_btf();
    Quantum *quantum = &cpu->quantum;
    if (quantum->task != (__u64)task) /* a switch went unseen */
        return 0;

    __u32 profiles = cpu->head.running & profiles_as_of(quantum->serial);
    if (unlikely(profiles & (config.restricted | config.by_comm)))
        profiles = scope_narrow(thread, profiles);
    const __u64 runtime = task->se.sum_exec_runtime - quantum->runtime;

    const __u32 measuring = profiles & quantum->choice.profiles;
    EndedQuantum *ended = &quantum->ended;
    if (measuring && now && window_close(cpu, &quantum->window, now, &ended->sample)) {
        ended->sample.slot = SLOT_QUANTUM;
        ended->sample.bytes = runtime;
        ended->sample.ending = ending;
        ended->task = quantum->task;
        ended->serial = quantum->serial;
        ended->choice = quantum->choice;
        ended->choice.profiles = measuring;
    }
    const __u32 lead = profiles & config.lead;
    if (likely(lead)) {
        cpu->head.quanta++;
        cpu->head.runtime += runtime;
    }
    FOR_EACH_BIT(profile, profiles ^ lead, PROFILE_SLOTS)
        quantum_count(cpu, profile, runtime);
    return 0;
}

static __always_inline __u32 quantum_choose(Cpu *cpu, __u64 profile, __u64 lot, __u32 always) {
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    const __u16 period = always ? 1 : config.rules[SLOT_QUANTUM].periods[profile];
    if (likely(!is_drawn(lot, period)))
        return 0;
    cpu->quantum.choice.weights[profile] = period;
    return 1U << profile;
}

GLOBAL int quantum_choose_for(Cpu *cpu, __u64 profile, __u64 lot, __u32 always) {
    return cpu ? (int)quantum_choose(cpu, profile, lot, always) : 0;
}

/* Begins the quantum that quantum_start() has set up. `now` is a reading of this moment, if
 * there is one already: with the same reading ending one quantum and beginning the next, none is left out. */
GLOBAL int quantum_begin(Cpu *cpu, const Reading *now, __u32 always) {
    if (!cpu)
        return 0;
    Quantum *quantum = &cpu->quantum;
    const __u32 profiles = cpu->head.running;
    __u32 chosen = 0;
    const __u64 lot = draw(cpu);
    if (likely(is_one_profile(profiles)))
        chosen = quantum_choose(cpu, lowest_profile(profiles), lot, always);
    else
        FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS)
            chosen |= quantum_choose_for(cpu, profile, lot, always);
    quantum->choice.profiles = chosen;
    if (!chosen)
        return 0;

    window_reset(&quantum->window);
    if (now && now->counters == cpu->counters)
        quantum->window.at = *now;
    else
        counters_close(cpu, &quantum->window.at);
    return 0;
}

static __always_inline __u32 scope_on_cpu(const Cpu *cpu, __u32 scope) {
    return scope & config.cpu_profiles[cpu->id % CPUS_MAX];
}

static __always_inline void quantum_start(Cpu *cpu, const struct task_struct *task, const Thread *thread,
                                          const Reading *now, bool always) {
    Quantum *quantum = &cpu->quantum;
    cpu->head.running = thread ? scope_on_cpu(cpu, thread->scope) & ~CALIBRATION_BIT : 0;
    quantum->choice.profiles = 0;
    if (!thread || !cpu->head.running)
        return;
    quantum->task = (__u64)task;
    quantum->runtime = task->se.sum_exec_runtime;
    quantum->serial = thread->serial;
    quantum_begin(cpu, now, always);
}

/* Brings the sums up to date with a thread that is still running, or whose scope has changed. What
 * follows is always measured: a quantum that is found running is likely to be a long one. */
GLOBAL int quantum_cut(Cpu *cpu, Thread *thread) {
    if (!cpu || !thread || cpu->quantum.ended.choice.profiles)
        return 0;
    const Reading *now = NULL;
    if (cpu->quantum.choice.profiles) {
        counters_close(cpu, &cpu->quantum.now);
        now = &cpu->quantum.now;
    }
    if (cpu->head.running)
        quantum_end(cpu, thread, now, ENDED_CUT);
    quantum_start(cpu, bpf_get_current_task_btf(), thread, now, true);
    return 0;
}
