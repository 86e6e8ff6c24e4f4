#pragma once

/* Regions: windows that uprobes and kprobes open and close. An attachment's cookie is its region's number. */

#include "bpf/cache.h"

/* Gives up a pass that will have no end. */
GLOBAL int region_abandon(const Cpu *cpu, Thread *thread, const Passes *passes, __u64 region) {
    if (!thread || !passes || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    thread->regions &= ~(1U << region);
    if (passes->passes[region].serial == config.regions[region].serial)
        count_outcome_for(cpu, config.regions[region].profile, SLOT_REGION + region, OUTCOME_LOST);
    return 0;
}

typedef enum RegionSwitch {
    REGIONS_SUSPEND,
    REGIONS_RESUME,
    REGIONS_ABANDON,
} RegionSwitch;

GLOBAL int region_switch(const Cpu *cpu, Thread *thread, Passes *passes, __u64 region, __u32 what) {
    if (!cpu || !passes || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    Pass *pass = &passes->passes[region];
    if (what == REGIONS_ABANDON || pass->serial != config.regions[region].serial)
        return region_abandon(cpu, thread, passes, region);
    return what == REGIONS_SUSPEND ? window_suspend(&pass->window, &cpu->now)
                                   : window_resume(&pass->window, &cpu->now);
}

/* Takes every open pass through a switch, at the reading in `cpu->now`. */
GLOBAL int regions_switch(const Cpu *cpu, Thread *thread, Passes *passes, __u32 what) {
    const __u32 open = thread ? thread->regions : 0;
    FOR_EACH_BIT(region, open, REGIONS_MAX)
        region_switch(cpu, thread, passes, region, what);
    return 0;
}

GLOBAL int region_in_scope(Cpu *cpu, Thread *thread, __u32 profile) {
    if (!cpu || !thread)
        return false;
    if (thread->generation != config.generation && !cpu->busy) {
        scope_refresh_current(thread);
        cache_set_epoch(cpu, thread->scope);
    }
    const __u32 bit = scope_on_cpu(cpu, thread->scope) & (1U << (profile % 16));
    return bit && scope_narrow(thread, bit);
}

/* 1 + the slot of the syscall that the current thread is in, or 0. The saved registers tell it even
 * before sys_enter, where seccomp runs. */
GLOBAL int current_syscall(void) {
    struct task_struct *task = bpf_get_current_task_btf();
    const __u32 number = call_number((const struct pt_regs *)bpf_task_pt_regs(task));
    return (__s32)number < 0 || !task->mm ? 0 : (int)slot_of(task, number) + 1;
}

GLOBAL int region_count(const Cpu *cpu, __u32 profile, __u32 slot) {
    Counts *counts = cpu ? counts_of(cpu, profile, slot) : NULL;
    if (counts) {
        __sync_fetch_and_add(&counts->calls, 1);
        __sync_fetch_and_add(&counts->started, 1);
    }
    return 0;
}

GLOBAL int region_begin(__u64 region, __u64 stack, __u64 address) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_find(task);
    Cpu *cpu = this_cpu();
    if (!cpu || !thread || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];
    if (own->serial == 0 || !region_in_scope(cpu, thread, own->profile))
        return 0;

    Passes *passes = bpf_task_storage_get(&region_passes, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!passes) {
        region_count(cpu, own->profile, SLOT_REGION + region);
        return count_outcome_for(cpu, own->profile, SLOT_REGION + region, OUTCOME_LOST);
    }
    Pass *pass = &passes->passes[region];
    if ((thread->regions >> region) & 1) {
        /* A recursion is deeper on the stack. The same place at the same depth is a new pass. */
        if (pass->serial == own->serial && (stack < pass->stack || address != pass->address)) {
            pass->depth++;
            return 0;
        }
        region_abandon(cpu, thread, passes, region);
    }

    region_count(cpu, own->profile, SLOT_REGION + region);
    pass->stack = stack;
    pass->address = address;
    pass->depth = 1;
    pass->serial = own->serial;
    pass->op = own->is_kernel ? current_syscall() : 0;
    window_reset(&pass->window);
    WRITE_ONCE(thread->regions, thread->regions | 1U << region);
    counters_open(cpu, &pass->window.at);
    if (READ_ONCE(pass->window.switches) != 0) /* preempted half way */
        pass->window.broken = true;
    return 0;
}

GLOBAL int region_end(__u64 region, __u64 stack) {
    struct task_struct *task = bpf_get_current_task_btf();
    Passes *passes = passes_find(task);
    Thread *thread = thread_find(task);
    const Cpu *cpu = this_cpu();
    if (!cpu || !thread || !passes || OUT_OF_RANGE(region, REGIONS_MAX) || !((thread->regions >> region) & 1))
        return 0;
    const RegionConfig *own = &config.regions[region];
    Pass *pass = &passes->passes[region];
    /* The kernel follows only 64 nested returns, and longjmp skips some, so the stack has the last word. */
    if (--pass->depth > 0 && !(own->is_function && stack >= pass->stack + RETURN_ADDRESS_SIZE))
        return 0;

    const __u32 switches = READ_ONCE(pass->window.switches);
    Sample *sample = &passes->sample;
    counters_close(cpu, &passes->now);
    if (!window_close(cpu, &pass->window, &passes->now, sample) ||
        READ_ONCE(pass->window.switches) != switches || pass->serial != own->serial)
        return region_abandon(cpu, thread, passes, region);

    thread->regions &= ~(1U << region);
    sample->slot = SLOT_REGION + region;
    sample->op = pass->op;
    sample->weight = 1;
    sample->valid &= config.epochs[sample->epoch & 1].calibrated;
    thread_identify(thread);
    return record_sample(sample, thread, own->profile);
}
