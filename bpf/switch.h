#pragma once

/* A context switch: the windows of the thread that leaves stop first, and those of the thread that comes go
 * on last, so that as little of this as can be falls inside them. */

#include "bpf/finish.h"
#include "bpf/region.h"

/* `cpu->now` has been read if `was_read`. Returns whether it has been by the end. */
static __always_inline bool switch_out(Cpu *cpu, bool was_read, Ending ending, bool is_rehearsal) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_find(task);
    if (!thread)
        return was_read;

    const bool is_measured = was_read;
    if (unlikely(!was_read && (thread->regions || cpu->quantum.choice.profiles))) {
        counters_close(cpu, &cpu->now);
        was_read = true;
    }
    if (unlikely(thread->regions))
        regions_switch(cpu, thread, passes_find(task),
                       ending == ENDED_EXITED ? REGIONS_ABANDON : REGIONS_SUSPEND);
    if (!is_rehearsal && unlikely(cpu->quantum.ended.choice.profiles))
        quantum_deliver(cpu, thread);
    if (!is_rehearsal && cpu->head.running) {
        quantum_end(cpu, thread, &cpu->now, ending);
        if (unlikely(cpu->quantum.ended.choice.profiles))
            quantum_deliver(cpu, thread);
    }

    if (is_rehearsal || likely(ending != ENDED_EXITED)) {
        if (unlikely(is_measured))
            window_suspend(&cpu->measurement.window, &cpu->now);
        if (unlikely(cpu->task != (__u64)task)) /* it came unseen, so this stretch is in no window */
            thread->measurement.window.broken = true;
        else if (likely(cpu->tracked))
            cache_save(cpu, thread);
        return was_read;
    }

    /* exit and exit_group never return: they end here. */
    if (is_measured) {
        cpu->call = 0;
        cpu->measurement.choice.profiles &= profiles_as_of(cpu->serial);
        call_finish(cpu, 0, 0, ENDED_EXITED);
    } else if (thread->call & CALL_MEASURED) {
        thread->measurement.choice.profiles &= profiles_as_of(thread->call_serial);
        call_abandon(cpu, &thread->measurement);
    }
    if (thread->has_rows)
        bpf_map_delete_elem(&writers, &thread->id);
    return was_read;
}

/* `cpu->now` has been read if `was_read`. */
static __always_inline void switch_in(Cpu *cpu, struct task_struct *next, bool was_read, bool is_rehearsal) {
    Thread *thread = next->pid != 0 ? thread_find(next) : NULL;
    if (!thread) {
        cache_drop(cpu);
        /* The idle task makes no calls, so it may as well look current. */
        cpu->task = next->pid == 0 ? (__u64)next : 0;
        cpu->generation = config.generation;
        cpu->call = 0;
        cpu->outside = 0;
        cpu->scope = 0;
        cpu->tracked = false;
        cpu->head.running = 0;
        cpu->quantum.choice.profiles = 0;
        return;
    }

    if (unlikely(thread->generation != config.generation) && !is_rehearsal)
        scope_refresh(next, thread);
    cache_load(cpu, thread);
    cpu->task = (__u64)next;
    if (!is_rehearsal)
        quantum_start(cpu, next, thread, was_read ? &cpu->now : NULL, false);

    if (unlikely(thread->regions)) {
        counters_open(cpu, &cpu->now);
        regions_switch(cpu, thread, passes_find(next), REGIONS_RESUME);
    }
    if (unlikely(cpu->call & CALL_MEASURED)) {
        counters_open(cpu, &cpu->now);
        window_resume(&cpu->measurement.window, &cpu->now);
    }
}

static __always_inline bool is_measuring(const Cpu *cpu) {
    return (cpu->call & CALL_MEASURED) || cpu->quantum.choice.profiles;
}

/* Switches are timed for the daemon's account of its overhead: two in a row, since threads take turns, and
 * none beside a measured call or quantum, whose cost it knows apart. */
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
static __always_inline void switch_threads(Cpu *cpu, struct task_struct *prev, struct task_struct *next,
                                           bool blocks, bool is_rehearsal) {
    bool was_read = cpu->task == (__u64)prev && (cpu->call & CALL_MEASURED);
    if (unlikely(was_read))
        counters_close(cpu, &cpu->now);
    if (!is_rehearsal && unlikely(cpu->head.switches.count++ % SWITCHES_TIMED_EVERY < 2))
        switch_timing_begin(cpu);

    const Ending ending = prev->__state & TASK_DEAD ? ENDED_EXITED : blocks ? ENDED_BLOCKED : ENDED_PREEMPTED;
    if (cpu->tracked || cpu->quantum.ended.choice.profiles || ending == ENDED_EXITED ||
        !cache_is_current(cpu, prev))
        was_read = switch_out(cpu, was_read, ending, is_rehearsal);
    switch_in(cpu, next, was_read, is_rehearsal);
    if (unlikely(cpu->switch_began_ns))
        switch_timing_end(cpu);
}
