#include "bpf/thread.h"
#include "bpf/timeslice.h"

GLOBAL int measured_call_copy(MeasuredCall *ret, const MeasuredCall *call) {
    if (ret && call)
        *ret = *call;
    return 0;
}

GLOBAL int thread_reload(Cpu *cpu, __u32 has_changed) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_ensure(task);
    if (!cpu || !thread) {
        __sync_fetch_and_add(&probe_stats.no_memory, 1);
        return false;
    }

    WRITE_ONCE(cpu->busy, true);
    if (cpu->task == (__u64)task && cpu->tracked)
        thread_save(cpu, thread);
    if (has_changed || thread->generation != config.generation)
        scope_refresh(task, thread);
    thread_load(cpu, thread);
    cpu->task = (__u64)task;

    const Timeslice *timeslice = &cpu->timeslice;
    const __u32 profiles = scope_on_cpu(cpu, thread->scope) & ~CALIBRATION_BIT;
    if (cpu->head.running != profiles ||
        (profiles && (timeslice->task != (__u64)task || timeslice->measurement.serial != thread->serial)))
        timeslice_cut(cpu, thread);
    WRITE_ONCE(cpu->busy, false);
    return true;
}

GLOBAL int thread_refresh(void) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_ensure(task);
    if (thread && thread->generation != config.generation)
        scope_refresh(task, thread);
    return 0;
}

GLOBAL int pass_delete(__u64 task, __u64 region) {
    const PassKey key = {task, region};
    return (int)bpf_map_delete_elem(&passes, &key);
}

GLOBAL int thread_delete(const Thread *thread) {
    if (!thread)
        return 0;
    const __u64 task = thread->task;
    const __u64 id = thread->id;
    const __u32 regions = thread->known_regions;

    FOR_EACH_BIT(region, regions, REGIONS_MAX)
        pass_delete(task, region);
    if (thread->enrolled)
        bpf_map_delete_elem(&writers, &id);
    bpf_map_delete_elem(&paths, &task);
    bpf_map_delete_elem(&sleeps, &task);
    bpf_map_delete_elem(&threads, &task);
    return 0;
}

/* A new task's first wake-up, which its maker does with interrupts off. The tracepoints of fork can be
 * preempted, and the kernel would then skip the program for other threads. */
SEC("tp_btf/sched_wakeup_new")
int pmusys_fork(const __u64 *context) {
    const Thread *parent = thread_find(bpf_get_current_task_btf());
    Thread *child = thread_create((const struct task_struct *)context[0], BPF_ANY);
    if (!parent || !child)
        return 0;
    /* The child works out for itself the profiles that are newer than `serial`. */
    child->serial = parent->serial;
    child->lineage = parent->lineage;
    child->armed = parent->armed;
    child->barred = parent->barred;
    child->call = CALL_OUTSIDE;
    child->call_serial = parent->call_serial;
    child->call_scope = parent->call_scope;
    return 0;
}

/* For a task whose last switch went unseen. */
SEC("tp_btf/sched_process_free")
int pmusys_free(const __u64 *context) {
    thread_delete(thread_find((const struct task_struct *)context[0]));
    return 0;
}
