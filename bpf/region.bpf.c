/* Regions: windows that uprobes and kprobes open and close. An attachment's cookie is its region's number.
 *
 * These programs may interrupt a measured call, or each other. So they change nothing of the CPU's, take the
 * thread's scope as they find it, and change its masks of regions atomically. */

#include "bpf/region.h"
#include "bpf/site.h"

static __always_inline void pass_close(Thread *thread, __u64 region) {
    __sync_fetch_and_and(&thread->open_regions, ~(1U << region));
}

GLOBAL int region_switch(const Cpu *cpu, Thread *thread, __u64 region, __u32 what) {
    Pass *pass = thread ? pass_find(thread, region) : NULL;
    if (!cpu || !thread || !pass || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    if (what == REGIONS_ABANDON || pass->serial != config.regions[region].serial) {
        pass_close(thread, region);
        return site_lose(cpu, &pass->measurement, LOSS_UNSEEN_END);
    }
    return what == REGIONS_RESUME
               ? window_resume(&pass->measurement.window, &cpu->now)
               : window_suspend(&pass->measurement.window, &cpu->now, what == REGIONS_BLOCK);
}

GLOBAL int regions_switch(const Cpu *cpu, Thread *thread, __u32 what) {
    const __u32 open = thread ? thread->open_regions : 0;
    FOR_EACH_BIT(region, open, REGIONS_MAX)
        region_switch(cpu, thread, region, what);
    return 0;
}

/* 1 + the site of the syscall that the current thread is in, or 0. The saved registers tell it even
 * before sys_enter, where seccomp runs. */
GLOBAL int current_syscall(void) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const __u32 number = call_number(task);
    return (__s32)number < 0 || !task->mm ? 0 : (int)site_of_call(task, number) + 1;
}

GLOBAL int pass_create(Thread *thread, __u64 region) {
    if (!thread)
        return 0;
    const PassKey key = {thread->task, region};
    if (bpf_map_update_elem(&passes, &key, blank, BPF_ANY) == 0)
        __sync_fetch_and_or(&thread->known_regions, 1U << region);
    else
        __sync_fetch_and_add(&probe_stats.no_memory, 1);
    return 0;
}

GLOBAL int region_begin(__u64 region, __u64 stack, __u64 address) {
    Thread *thread = thread_find(bpf_get_current_task_btf());
    Cpu *cpu = this_cpu();
    if (!cpu || !thread || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];
    const __u32 profile =
        scope_on_cpu(cpu, thread->scope) & profiles_as_of(thread->serial) & (1U << (own->profile % 16));
    if (own->serial == 0 || !profile || !scope_narrow(thread, profile))
        return 0;

    if (!((thread->known_regions >> region) & 1))
        pass_create(thread, region);
    Pass *pass = pass_find(thread, region);
    if (!pass)
        return 0;
    if ((thread->open_regions >> region) & 1) {
        /* A recursion is deeper on the stack. The same place at the same depth is a new pass. */
        if (pass->serial == own->serial && (stack < pass->stack || address != pass->address)) {
            pass->depth++;
            return 0;
        }
        pass_close(thread, region);
        site_lose(cpu, &pass->measurement, LOSS_UNSEEN_END);
    }

    Window *window = &pass->measurement.window;
    site_begin(cpu, &pass->measurement, FIRST_REGION_SITE + region, profile, 0);
    pass->stack = stack;
    pass->address = address;
    pass->depth = 1;
    pass->serial = own->serial;
    pass->inside = own->is_kernel ? current_syscall() : 0;
    window_reset(window);
    __sync_fetch_and_or(&thread->open_regions, 1U << region);
    counters_open(cpu, &window->at);
    if (READ_ONCE(window->switches) != 0)
        window->loss = LOSS_PREEMPTED;
    return 0;
}

GLOBAL int region_end(__u64 region, __u64 stack) {
    Thread *thread = thread_find(bpf_get_current_task_btf());
    if (!thread || OUT_OF_RANGE(region, REGIONS_MAX) || !((thread->open_regions >> region) & 1))
        return 0;
    Pass *pass = pass_find(thread, region);
    Cpu *cpu = this_cpu();
    if (!cpu || !pass)
        return 0;
    /* The kernel follows only 64 nested returns, and longjmp skips some, so the stack has the last word. */
    if (--pass->depth > 0 &&
        !(config.regions[region].is_function && stack >= pass->stack + RETURN_ADDRESS_SIZE))
        return 0;

    const __u32 switches = READ_ONCE(pass->measurement.window.switches);
    counters_close(cpu, &pass->now);
    pass_close(thread, region);
    const __u32 loss = READ_ONCE(pass->measurement.window.switches) != switches
                           ? LOSS_PREEMPTED
                           : site_end(cpu, &pass->measurement, &pass->now, &pass->sample);
    if (loss)
        return site_lose(cpu, &pass->measurement, loss);
    pass->sample.facts.inside = pass->inside;
    site_record(cpu, &pass->sample, thread);
    return 0;
}

/* From Linux 6.13 a program's larger stack frames are in one place for each CPU, as if it could not run twice
 * at once there. These can: one thread preempts another, or a kprobe interrupts a uprobe. The kernel leaves a
 * program its ordinary stack if it has a tail call, even one that is never made. */
static __always_inline void keep_own_stack(void) {
    if (cpu_limit == 0)
        bpf_tail_call(NULL, NULL, 0);
}

/* These two serve as uprobes and as kprobes. */
SEC("kprobe")
int pmusys_begin(struct pt_regs *regs) {
    const __u64 region = bpf_get_attach_cookie(regs);
    keep_own_stack();
    hold_cpu();
    region_begin(region, regs->sp, INSTRUCTION_POINTER(regs));
    release_cpu();
    return 0;
}

SEC("kprobe")
int pmusys_end(struct pt_regs *regs) {
    const __u64 region = bpf_get_attach_cookie(regs);
    keep_own_stack();
    hold_cpu();
    region_end(region, regs->sp);
    release_cpu();
    return 0;
}
