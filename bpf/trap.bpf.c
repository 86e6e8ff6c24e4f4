/* The programs on a region's probes, and what they cost the windows around them. */

#include "bpf/region.h"
#include "bpf/thread.h"

static __always_inline bool call_is_open(const Cpu *cpu, const Thread *thread) {
    return cpu->task == thread->task && (cpu->call & CALL_MEASURED) && !cpu->is_entering;
}

GLOBAL int windows_charge(Cpu *cpu, Thread *thread, __u64 charge) {
    if (!cpu || !thread || OUT_OF_RANGE(charge, CHARGE_KINDS))
        return 0;
    thread->trapped.counts[charge]++;
    if (call_is_open(cpu, thread))
        window_charge(&cpu->measured.measurement.window, charge);
    return 0;
}

GLOBAL int trapped_add(Trapped *trapped, const Pass *pass, __u64 index) {
    if (!trapped || !pass || OUT_OF_RANGE(index, COUNTERS_MAX))
        return 0;
    const __u64 skipped = pass->recorded.values[index] - pass->now.values[index];
    if ((__s64)(pass->recorded.values[index] | pass->now.values[index] | skipped) >= 0)
        trapped->skipped[index] += skipped;
    return 0;
}

/* Recording is most of what a pass costs, and varies most. So it is measured, and only the rest calibrated.
 */
GLOBAL int windows_skip(Cpu *cpu, Thread *thread, Pass *pass) {
    if (!cpu || !thread || !pass || (!thread->open_regions && !call_is_open(cpu, thread)))
        return 0;
    counters_close(cpu, &pass->recorded);
    if (bpf_get_smp_processor_id() != pass->cpu || cpu->head.switches.count != pass->cpu_switches)
        return 0;

    const __u32 mask = pass->now.counters & pass->recorded.counters;
    thread->trapped.skipped_ns += pass->recorded.clock - pass->now.clock;
    FOR_EACH_COUNTER(i, mask)
        trapped_add(&thread->trapped, pass, i);
    if (call_is_open(cpu, thread))
        window_skip(&cpu->measured.measurement.window, &pass->now, &pass->recorded);
    return 0;
}

GLOBAL int pass_deduct(Pass *pass, const Thread *thread) {
    if (!pass || !thread)
        return 0;
    const Trapped *now = &thread->trapped;
    Sample *sample = &pass->sample;

    sample->raw[SOURCE_CPU_TIME] -= now->skipped_ns - pass->trapped.skipped_ns;
    sample->raw[SOURCE_WALL_TIME] -= now->skipped_ns - pass->trapped.skipped_ns;
#pragma unroll
    for (__u32 i = 0; i < COUNTERS_MAX; i++)
        sample->raw[i] -= now->skipped[i] - pass->trapped.skipped[i];
    sample->charges.any = true;
#pragma unroll
    for (__u32 i = 0; i < CHARGE_KINDS; i++)
        sample->charges.counts[i] = now->counts[i] - pass->trapped.counts[i];
    return 0;
}

/* A goroutine's struct starts with the bounds of its stack. In C code the register holds something else. */
static __always_inline void find_goroutine(Spot *spot, __u64 candidate) {
    __u64 bounds[2] = {0};

    bpf_probe_read_user(bounds, sizeof(bounds), (const void *)candidate);
    if (spot->stack >= bounds[0] && spot->stack < bounds[1]) {
        spot->goroutine = candidate;
        spot->stack_top = bounds[1];
        spot->stack -= bounds[1];
    }
}

static __always_inline Spot spot_of(struct pt_regs *regs) {
    const __u64 cookie = bpf_get_attach_cookie(regs);
    __u64 region = (__u8)cookie;
    Spot spot = {.stack = regs->sp,
                 .address = INSTRUCTION_POINTER(regs),
                 .region = region,
                 .trap = cookie >> 8,
                 .leaves = cookie >> 16};
    if (OUT_OF_RANGE(region, REGIONS_MAX) || config.regions[region].is_kernel)
        return spot;

    const struct task_struct *task = bpf_get_current_task_btf();
    const __u32 caller = return_address(regs); /* for a pair too, so that one bias holds for both */
    if (config.regions[region].is_function)
        spot.address = caller;
    spot.frame = FRAME_POINTER(regs);
    spot.home = task->pid == task->tgid ? task->mm->start_stack : thread_pointer(task);
    if (config.regions[region].is_go)
        find_goroutine(&spot, GOROUTINE(regs));
    return spot;
}

/* From Linux 6.13 a program's larger stack frames are in one place for each CPU, as if it could not run twice
 * at once there. These can: one thread preempts another, or a kprobe interrupts a uprobe. The kernel leaves a
 * program its ordinary stack if it has a tail call, even one that is never made. */
static __always_inline void keep_own_stack(void) {
    if (cpu_limit == 0)
        bpf_tail_call(NULL, NULL, 0);
}

/* These two serve as uprobes and as kprobes. They are loaded for the first region, so the daemon starts
 * sooner. */
SEC("?kprobe")
int pmusys_begin(struct pt_regs *regs) {
    const Spot spot = spot_of(regs);
    keep_own_stack();
    hold_cpu();
    /* Where the kernel has left out a switch, user code may come before anything has looked at its thread. */
    __u64 region = spot.region;
    if (!OUT_OF_RANGE(region, REGIONS_MAX) && !config.regions[region].is_kernel)
        thread_refresh();
    region_begin(&spot);
    release_cpu();
    return 0;
}

SEC("?kprobe")
int pmusys_end(struct pt_regs *regs) {
    const Spot spot = spot_of(regs);
    keep_own_stack();
    hold_cpu();
    region_end(&spot);
    release_cpu();
    return 0;
}

/* The next two are loaded anew for each BPF program that they go around, with this set. */
const volatile __u8 program_region = 0;

/* Both ends of a run have the same context, on the kernel's stack. Less any address, the verifier takes that
 * for a number. */
static __always_inline Spot spot_of_run(const __u64 *context) {
    __u64 stack = (__u64)context;
    asm("%0 -= %1" : "+r"(stack) : "r"(&config));
    return (Spot){.stack = stack, .region = program_region, .trap = TRAP_TRAMPOLINE};
}

SEC("?fentry")
int pmusys_run(const __u64 *context) {
    const Spot spot = spot_of_run(context);

    hold_cpu();
    /* A softirq may run on an idle CPU, whose task no switch makes known. */
    Cpu *cpu = this_cpu();
    if (cpu && bpf_get_current_task_btf()->pid == 0) {
        thread_refresh();
        cpu_set_epoch(cpu, 0);
    }
    region_begin(&spot);
    release_cpu();
    return 0;
}

SEC("?fexit")
int pmusys_ran(const __u64 *context) {
    Spot spot = spot_of_run(context);

    spot.stack += RETURN_ADDRESS_SIZE;
    hold_cpu();
    region_end(&spot);
    release_cpu();
    return 0;
}

/* What the calibration puts those two around. */
SEC("raw_tp")
int pmusys_nothing(const __u64 *context __attribute__((unused))) {
    return 0;
}
