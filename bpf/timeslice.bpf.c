#include "bpf/timeslice.h"

GLOBAL int timeslice_count(const Cpu *cpu, __u32 profile, __u64 runtime) {
    Counts *counts = cpu ? counts_of(cpu, profile, TIMESLICE_SITE) : NULL;
    if (counts) {
        counts->calls++;
        counts->runtime += runtime;
    }
    return 0;
}

GLOBAL int timeslice_open(Cpu *cpu, const Reading *now) {
    if (!cpu)
        return 0;
    Window *window = &cpu->timeslice.measurement.window;
    window_reset(window);
    if (now && now->counters == cpu->counters)
        window->at = *now;
    else
        read_closing(cpu, &window->at);
    return 0;
}

GLOBAL int timeslice_record(Cpu *cpu, Thread *thread) {
    if (!cpu || !thread)
        return 0;
    if (cpu->timeslice.ended_task == thread->task) {
        cpu->ended.choice.profiles &= profiles_as_of(cpu->timeslice.ended_serial);
        site_record(cpu, &cpu->ended, thread);
    }
    cpu->timeslice.ended_task = 0;
    return 0;
}

/* What follows is always measured: a timeslice that is found running is likely to be a long one. */
GLOBAL int timeslice_cut(Cpu *cpu, Thread *thread) {
    if (!cpu || !thread || cpu->timeslice.ended_task)
        return 0;
    const Reading *now = NULL;
    if (timeslice_is_measured(cpu)) {
        counters_close(cpu, &cpu->timeslice_now);
        now = &cpu->timeslice_now;
    }
    if (cpu->head.running)
        timeslice_end(cpu, thread, now, ENDED_CUT);
    timeslice_begin(cpu, bpf_get_current_task_btf(), thread, now, true);
    return 0;
}
