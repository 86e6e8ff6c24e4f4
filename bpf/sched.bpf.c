/* A context switch: the windows of the thread that leaves stop first, and those of the thread that comes go
 * on last, so that as little of this as can be falls inside them. */

#include "bpf/region.h"
#include "bpf/syscall.h"
#include "bpf/thread.h"
#include "bpf/timeslice.h"

/* `cpu->now` has been read if `is_measured`. Returns whether it has been by the end. */
static __always_inline bool switch_out(Cpu *cpu, bool is_measured, Ending ending, bool is_rehearsal) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_find(task);
    if (!thread)
        return is_measured;

    const bool was_read = is_measured || unlikely(thread->open_regions || timeslice_is_measured(cpu));
    if (unlikely(was_read && !is_measured))
        counters_close(cpu, &cpu->now);
    if (unlikely(thread->open_regions))
        regions_switch(cpu, thread,
                       ending == ENDED_EXITED    ? REGIONS_ABANDON
                       : ending == ENDED_BLOCKED ? REGIONS_BLOCK
                                                 : REGIONS_PREEMPT);
    if (!is_rehearsal && unlikely(cpu->timeslice.ended_task))
        timeslice_record(cpu, thread);
    if (!is_rehearsal && cpu->head.running) {
        timeslice_end(cpu, thread, &cpu->now, ending);
        if (unlikely(cpu->timeslice.ended_task))
            timeslice_record(cpu, thread);
    }

    if (is_rehearsal || likely(ending != ENDED_EXITED)) {
        if (unlikely(is_measured))
            window_suspend(&cpu->measured.measurement.window, &cpu->now, ending == ENDED_BLOCKED);
        if (unlikely(cpu->task != (__u64)task)) /* it came unseen, so this stretch is in no window */
            thread->measured.measurement.window.loss = LOSS_UNSEEN_SWITCH;
        else if (likely(cpu->tracked))
            thread_save(cpu, thread);
        return was_read;
    }

    /* exit and exit_group never return: they end here. */
    if (is_measured) {
        const __u32 counted = CALL_COUNTED(cpu->call);
        cpu->call = 0;
        call_record(cpu, 0, 0, ENDED_EXITED, counted);
    } else if (thread->call & CALL_MEASURED)
        site_lose(cpu, &thread->measured.measurement, LOSS_UNSEEN_SWITCH);
    thread_delete(thread);
    return was_read;
}

/* `cpu->now` has been read if `was_read`. */
static __always_inline void switch_in(Cpu *cpu, const struct task_struct *next, bool was_read,
                                      bool is_rehearsal) {
    Thread *thread = next->pid != 0 ? thread_ensure(next) : NULL;
    if (!thread) {
        copy_discard(cpu);
        cpu->head.idles++;
        /* The idle task makes no calls, so it may as well look current. */
        cpu->task = next->pid == 0 ? (__u64)next : 0;
        cpu->generation = config.generation;
        cpu->call = 0;
        cpu->outside = 0;
        cpu->scope = 0;
        cpu->tracked = false;
        cpu->head.running = 0;
        cpu->timeslice.measurement.choice.profiles = 0;
        return;
    }

    if (unlikely(thread->generation != config.generation) && !is_rehearsal)
        scope_refresh(next, thread);
    thread_load(cpu, thread);
    cpu->task = (__u64)next;
    if (!is_rehearsal)
        timeslice_begin(cpu, next, thread, was_read ? &cpu->now : NULL, false);

    if (unlikely(thread->open_regions)) {
        counters_open(cpu, &cpu->now);
        regions_switch(cpu, thread, REGIONS_RESUME);
    }
    if (unlikely(cpu->call & CALL_MEASURED)) {
        counters_open(cpu, &cpu->now);
        window_resume(&cpu->measured.measurement.window, &cpu->now);
    }
}

static __always_inline bool is_measuring(const Cpu *cpu) {
    return (cpu->call & CALL_MEASURED) || timeslice_is_measured(cpu);
}

/* Switches are timed for the daemon's account of its overhead: two in a row, since threads take turns, and
 * none beside a measured call or timeslice, whose cost it knows separately. */
#define SWITCHES_TIMED_EVERY 128

GLOBAL int switch_timing_begin(Cpu *cpu) {
    if (cpu)
        cpu->switch_began_ns = is_measuring(cpu) ? 0 : bpf_ktime_get_ns();
    return 0;
}

GLOBAL int switch_timing_end(Cpu *cpu) {
    if (!cpu)
        return 0;
    if (!is_measuring(cpu)) {
        cpu->head.switches.timed_ns += bpf_ktime_get_ns() - cpu->switch_began_ns;
        cpu->head.switches.timed++;
    }
    cpu->switch_began_ns = 0;
    return 0;
}

/* A rehearsal is the daemon switching to itself, by which it measures what a switch adds to a window. */
static __always_inline void switch_threads(Cpu *cpu, const struct task_struct *prev,
                                           const struct task_struct *next, bool blocks, bool is_rehearsal) {
    bool was_read = cpu->task == (__u64)prev && (cpu->call & CALL_MEASURED);
    if (unlikely(was_read))
        counters_close(cpu, &cpu->now);
    if (!is_rehearsal && unlikely(cpu->head.switches.count++ % SWITCHES_TIMED_EVERY < 2))
        switch_timing_begin(cpu);

    const Ending ending = prev->__state & TASK_DEAD ? ENDED_EXITED : blocks ? ENDED_BLOCKED : ENDED_PREEMPTED;
    if (cpu->tracked || cpu->timeslice.ended_task || ending == ENDED_EXITED || !copy_is_current(cpu, prev))
        was_read = switch_out(cpu, was_read, ending, is_rehearsal);
    switch_in(cpu, next, was_read, is_rehearsal);
    if (unlikely(cpu->switch_began_ns))
        switch_timing_end(cpu);
}

static __always_inline void on_switch(Cpu *cpu, const __u64 *context) {
    const bool is_preemption = (__u8)context[0];
    const bool was_sleeping = (__u32)context[3] != 0;
    switch_threads(cpu, (const struct task_struct *)context[1], (const struct task_struct *)context[2],
                   was_sleeping && !is_preemption, false);
}

SEC("tp_btf/sched_switch")
int pmusys_switch(const __u64 *context) {
    on_switch(this_cpu_directly(), context);
    return 0;
}

/* Takes the place of the above beside the classic tracepoints. The kernel skips those on a CPU for as long as
 * any thread is preempted there inside a map syscall, so the thread that leaves may have ended and begun any
 * number of calls unseen. */
SEC("tp_btf/sched_switch")
int pmusys_switch_tp(const __u64 *context) {
    Cpu *cpu = this_cpu_directly();
    if (unlikely(*(const int *)bpf_this_cpu_ptr(&bpf_prog_active) != 0)) {
        cpu->call &= ~(Call)(CALL_OUTSIDE | CALL_PRIMARY);
        cpu->measured.measurement.window.loss = LOSS_PROBE_SKIPPED;
    }
    on_switch(cpu, context);
    return 0;
}

/* Attached only while the daemon measures the switch bias, by sending itself a signal that it ignores. */
SEC("tp_btf/signal_generate")
int pmusys_rehearse(const __u64 *context) {
    Cpu *cpu = this_cpu();
    const struct task_struct *task = (const struct task_struct *)context[2];
    if (cpu && (CALL_COUNTED(cpu->call) & CALIBRATION_BIT) && cpu->task == (__u64)task)
        switch_threads(cpu, task, task, true, true);
    return 0;
}
