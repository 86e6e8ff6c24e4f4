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
        deliver(&ended->sample, thread, &ended->choice, profiles);
        note_spending(cpu, profiles, 1);
    }
    return 0;
}

/* Leaves a measured quantum in `ended`, for those profiles. */
GLOBAL int quantum_close(Cpu *cpu, const Reading *now, __u32 profiles, __u64 runtime) {
    if (!cpu || !now)
        return 0;
    Quantum *quantum = &cpu->quantum;
    EndedQuantum *ended = &quantum->ended;
    if (!window_close(cpu, &quantum->window, now, &ended->sample))
        return 0;
    ended->sample.slot = SLOT_QUANTUM;
    ended->sample.bytes = runtime;
    ended->task = quantum->task;
    ended->serial = quantum->serial;
    ended->choice = quantum->choice;
    ended->choice.profiles = profiles;
    return 0;
}

/* Ends the current thread's quantum. `now` has been read if the quantum is being measured. */
static __always_inline void quantum_end(Cpu *cpu, Thread *thread, const Reading *now, __u32 ending) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Quantum *quantum = &cpu->quantum;
    if (quantum->task != (__u64)task) /* a switch went unseen */
        return;

    __u32 profiles = cpu->head.running & profiles_as_of(quantum->serial);
    if (unlikely(profiles & (config.restricted | config.by_comm)))
        profiles = scope_narrow(thread, profiles);
    const __u64 runtime = task->se.sum_exec_runtime - quantum->runtime;

    if (unlikely(profiles & quantum->choice.profiles) && now) {
        quantum->ended.sample.ending = ending;
        quantum_close(cpu, now, profiles & quantum->choice.profiles, runtime);
    }
    const __u32 lead = profiles & config.lead;
    if (likely(lead)) {
        cpu->head.quanta++;
        cpu->head.runtime += runtime;
    }
    FOR_EACH_BIT(profile, profiles ^ lead, PROFILE_SLOTS)
        quantum_count(cpu, profile, runtime);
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

GLOBAL int quantum_choose_all(Cpu *cpu, __u32 profiles, __u64 lot, __u32 always) {
    __u32 chosen = 0;
    FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS)
        chosen |= quantum_choose_for(cpu, profile, lot, always);
    return (int)chosen;
}

/* Opens the window of a quantum that was chosen. `now` is a reading of this moment, if there is one already:
 * with the same reading ending one quantum and beginning the next, none is left out. */
GLOBAL int quantum_open(Cpu *cpu, const Reading *now) {
    if (!cpu)
        return 0;
    Window *window = &cpu->quantum.window;
    window_reset(window);
    if (now && now->counters == cpu->counters)
        window->at = *now;
    else
        counters_close(cpu, &window->at);
    return 0;
}

static __always_inline __u32 scope_on_cpu(const Cpu *cpu, __u32 scope) {
    return scope & config.cpu_profiles[cpu->id % CPUS_MAX];
}

static __always_inline void quantum_start(Cpu *cpu, const struct task_struct *task, const Thread *thread,
                                          const Reading *now, bool always) {
    Quantum *quantum = &cpu->quantum;
    const __u32 profiles = scope_on_cpu(cpu, thread->scope) & ~CALIBRATION_BIT;
    cpu->head.running = profiles;
    quantum->choice.profiles = 0;
    if (!profiles)
        return;
    quantum->task = (__u64)task;
    quantum->runtime = task->se.sum_exec_runtime;
    quantum->serial = thread->serial;

    const __u64 lot = draw(cpu);
    const __u32 chosen = likely(is_one_profile(profiles))
                             ? quantum_choose(cpu, lowest_profile(profiles), lot, always)
                             : (__u32)quantum_choose_all(cpu, profiles, lot, always);
    if (unlikely(chosen)) {
        quantum->choice.profiles = chosen;
        quantum_open(cpu, now);
    }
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
