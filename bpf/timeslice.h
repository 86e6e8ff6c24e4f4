#pragma once

/* Timeslices: all that a thread in scope spends between two switches, the probe included. They give the
 * scope's and the threads' totals, and are sampled like calls. */

#include "bpf/primary.h"

int timeslice_count(const Cpu *cpu, __u32 profile, __u64 runtime);
/* `now` is a reading of this moment, if there is one already: with the same reading ending one timeslice and
 * beginning the next, nothing is left out. */
int timeslice_open(Cpu *cpu, const Reading *now);
/* Records the sample that timeslice_end() has left, if any. The syscall programs, which now and then end a
 * timeslice, leave this to the thread's next switch, and so need not carry its code. */
int timeslice_record(Cpu *cpu, Thread *thread);
/* Brings the sums up to date with a thread that is still running, or whose scope has changed. */
int timeslice_cut(Cpu *cpu, Thread *thread);

static __always_inline bool timeslice_is_measured(const Cpu *cpu) {
    return cpu->timeslice.measurement.choice.profiles != 0;
}

static __always_inline void timeslice_begin(Cpu *cpu, const struct task_struct *task, const Thread *thread,
                                            const Reading *now, bool always) {
    Timeslice *timeslice = &cpu->timeslice;
    const __u32 profiles = scope_on_cpu(cpu, thread->scope) & ~CALIBRATION_BIT;
    cpu->head.running = profiles;
    timeslice->measurement.choice.profiles = 0;
    if (!profiles)
        return;
    timeslice->task = (__u64)task;
    timeslice->runtime = task->se.sum_exec_runtime;
    if (unlikely(
            site_begin(cpu, &timeslice->measurement, TIMESLICE_SITE, profiles, always ? SIZE_ALWAYS : 0)))
        timeslice_open(cpu, now);
}

/* Ends the current thread's timeslice. `now` has been read if it is being measured. */
static __always_inline void timeslice_end(Cpu *cpu, Thread *thread, const Reading *now, Ending ending) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Timeslice *timeslice = &cpu->timeslice;
    if (timeslice->task != (__u64)task) /* a switch went unseen */
        return;

    __u32 profiles = cpu->head.running & profiles_as_of(timeslice->measurement.serial);
    if (unlikely(profiles & config.checks_each_call))
        profiles = scope_narrow(thread, profiles);
    const __u64 runtime = task->se.sum_exec_runtime - timeslice->runtime;

    timeslice->measurement.choice.profiles &= profiles;
    if (unlikely(timeslice_is_measured(cpu)) &&
        site_end(cpu, &timeslice->measurement, now, &cpu->ended) == LOSS_NONE) {
        cpu->ended.ending = ending;
        cpu->ended.bytes = runtime;
        timeslice->ended_task = timeslice->task;
        timeslice->ended_serial = timeslice->measurement.serial;
    }
    profiles = primary_count_timeslice(cpu, profiles, runtime);
    FOR_EACH_BIT(profile, profiles, PROFILE_BITS)
        timeslice_count(cpu, profile, runtime);
}
