/* The probe's programs.
 *
 * The rules of the hot path, which every change is held against: a call that is out of scope or not
 * measured takes no lock, hash, task storage, clock or counter, writes to no shared cache line, and wakes
 * nobody. Whatever chases pointers happens outside the window. */

#include "bpf/cgroup.h"
#include "bpf/enter.h"
#include "bpf/exit.h"
#include "bpf/switch.h"

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sys_enter")
int pmusys_enter(const __u64 *context) {
    Cpu *cpu = this_cpu_directly();
    const struct task_struct *task = bpf_get_current_task_btf();

    cpu->head.calls++;
    if (likely(cpu->task == (__u64)task) && likely(cpu->generation == cpu->head.generation)) {
        if (likely(READ_ONCE(cpu->call) & CALL_LEAD)) {
            if (likely(call_enter_lead(cpu, context, task)))
                return 0;
        } else if (likely(!READ_ONCE(cpu->scope)))
            return 0;
    }
    if (call_enter(cpu, READ_ONCE(context[1])))
        call_measure(cpu, context, NULL, 0);
    return 0;
}

/* The usual exit does not check that the CPU's copy is its thread's. After an unseen switch it is not: the
 * next entry then finds the call still open, and counts its measurement as lost. */
SEC("tp_btf/sys_exit")
int pmusys_exit(const __u64 *context) {
    Cpu *cpu = this_cpu_directly();
    if (likely(!(READ_ONCE(cpu->call) & CALL_HAS_WORK)) && likely(context[1] < (__u64)-ERRNO_MAX))
        cpu->call = cpu->outside;
    else
        call_exit(cpu, context);
    return 0;
}

SEC("tp_btf/sched_switch")
int pmusys_switch(const __u64 *context) {
    const bool is_preemption = (__u8)context[0];
    const bool was_sleeping = (__u32)context[3] != 0;
    switch_threads(this_cpu_directly(), (struct task_struct *)context[1], (struct task_struct *)context[2],
                   was_sleeping && !is_preemption, false);
    return 0;
}

/* Attached only while the daemon measures the switch bias, by sending itself a signal that it ignores. */
SEC("tp_btf/signal_generate")
int pmusys_rehearse(const __u64 *context) {
    Cpu *cpu = this_cpu();
    struct task_struct *task = (struct task_struct *)context[2];
    if (cpu && (CALL_COUNTED(cpu->call) & CALIBRATION_BIT) && cpu->task == (__u64)task)
        switch_threads(cpu, task, task, true, true);
    return 0;
}

/* Unlike sched_process_fork, this also sees io_uring's workers. */
SEC("tp_btf/task_newtask")
int pmusys_fork(const __u64 *context) {
    Thread *parent = thread_find(bpf_get_current_task_btf());
    Thread *child = thread_create((struct task_struct *)context[0]);
    if (!parent || !child)
        return 0;
    /* The child works out for itself the profiles that are newer than `serial`. */
    child->serial = READ_ONCE(parent->serial);
    child->lineage = READ_ONCE(parent->lineage);
    child->barred = READ_ONCE(parent->barred);
    child->call = CALL_OUTSIDE;
    child->call_serial = parent->call_serial;
    child->call_scope = parent->call_scope;
    return 0;
}

/* Run over all tasks before a profile starts. It gives state to those that may never make a call, and
 * settles their lineage while their parents are still there. */
SEC("iter/task")
int pmusys_seed(const struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    __u64 profile = config.seeding;
    if (!task)
        return 0;
    Thread *thread = thread_create(task);
    /* The thread may be using its own Subject on another CPU. */
    Thread *scratch = thread_create(bpf_get_current_task_btf());
    if (!thread || !scratch || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    hold_cpu();
    if (find_lineage(task, scratch, 1U << profile, ANCESTORS_MAX))
        thread->seeds[profile] = config.profiles[profile].serial;
    release_cpu();
    return 0;
}

/* Lists the tasks with their numbers in two PID namespaces. */
SEC("iter/task")
int pmusys_list(const struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    Thread *scratch = thread_create(bpf_get_current_task_btf());
    if (!task || !scratch)
        return 0;
    const Thread *thread = thread_find(task);
    TaskEntry entry = {.thread = thread ? thread->id : 0, .process_start = task->group_leader->start_time};

    hold_cpu();
    subject_set(scratch, task, TARGET_THREAD);
    entry.tid = subject_id(scratch, config.listing);
    entry.own_tid = subject_id(scratch, config.listing_own);
    subject_set(scratch, task->group_leader, TARGET_PROCESS);
    entry.pid = subject_id(scratch, config.listing);
    entry.own_pid = subject_id(scratch, config.listing_own);
    release_cpu();
    bpf_seq_write(context->meta->seq, &entry, sizeof(entry));
    return 0;
}

#define TRACERS_MAX 16

/* Run by the daemon with the descriptor of one of its links. Returns how many handlers that link's
 * tracepoint has, be they BPF's, perf's or ftrace's, or 0 when it cannot tell. */
SEC("raw_tp")
int pmusys_tracers(const __u64 *context) {
    if (!can_read_kernel)
        return 0;
    const struct file *file = descriptor_file(context[0]);
    const struct bpf_raw_tp_link *link = BPF_CORE_READ(file, private_data);
    const char *handlers = (const char *)BPF_CORE_READ(link, btp, tp, funcs);
#pragma nounroll
    for (__u64 i = 0; i < TRACERS_MAX; i++) {
        const struct tracepoint_func *handler =
            (const struct tracepoint_func *)(handlers + i * bpf_core_type_size(struct tracepoint_func));
        if (!BPF_CORE_READ(handler, func))
            return (int)i;
    }
    return TRACERS_MAX;
}

/* Run by the daemon with a counter's descriptor, CPU and index. Notes where the counter is, if it can be read
 * in place. The first two software events are clocks, which only move when they are read. */
SEC("raw_tp")
int pmusys_locate(const __u64 *context) {
    Cpu *cpu = cpu_at(context[1]);
    __u64 index = context[2];
    if (!can_cast || !can_read_kernel || !cpu || OUT_OF_RANGE(index, COUNTERS_MAX))
        return 0;
    const struct file *file = descriptor_file(context[0]);
    const struct perf_event *event = BPF_CORE_READ(file, private_data);
    if (BPF_CORE_READ(event, attr.type) == PERF_TYPE_SOFTWARE &&
        BPF_CORE_READ(event, attr.config) > PERF_COUNT_SW_TASK_CLOCK)
        cpu->tail.events[index] = (__u64)event;
    return 0;
}

/* Run by the daemon on a CPU, in an interrupt. Returns 1 to be run again. */
SEC("raw_tp")
int pmusys_flush(const __u64 *context __attribute__((unused))) {
    Cpu *cpu = this_cpu();
    Thread *thread = thread_find(bpf_get_current_task_btf());
    if (!cpu)
        return 0;
    if (cpu->busy)
        return 1;
    if (!thread)
        return 0;
    if (thread->generation != config.generation)
        scope_refresh_current(thread);
    /* A measured call that is under way here must close with the counters that it opened with. */
    if (!(cpu->call & CALL_MEASURED))
        cache_set_epoch(cpu, thread->scope);
    quantum_deliver(cpu, thread);
    quantum_cut(cpu, thread);
    quantum_deliver(cpu, thread);
    return 0;
}

/* These two serve as uprobes and as kprobes. */
SEC("kprobe")
int pmusys_begin(struct pt_regs *regs) {
    const __u64 region = bpf_get_attach_cookie(regs);
    hold_cpu();
    region_begin(region, regs->sp, INSTRUCTION_POINTER(regs));
    release_cpu();
    return 0;
}

SEC("kprobe")
int pmusys_end(struct pt_regs *regs) {
    const __u64 region = bpf_get_attach_cookie(regs);
    hold_cpu();
    region_end(region, regs->sp);
    release_cpu();
    return 0;
}
