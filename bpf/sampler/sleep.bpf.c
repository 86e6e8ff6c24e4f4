/* Stacks weighted by blocked time: where a call went to sleep, for how long, and who woke it. These programs
 * are attached only while a profile asks for that. */

#include "bpf/sampler/stacks.h"

SEC("tp_btf/sched_switch")
int pmusys_sleep(__u64 *context) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const __u64 key = (__u64)task;
    const bool blocks = !(__u8)context[0] && (__u32)context[3] != 0 && !(task->__state & TASK_DEAD);
    if (!blocks)
        return 0;
    const __u32 profiles = stack_profiles(thread_find(task), config.takes_sleeps);
    const __u32 site = profiles ? stack_site() : NO_SITE;
    if (site == NO_SITE)
        return 0;

    bpf_map_update_elem(&sleeps, &key, blank, BPF_ANY);
    Sleep *sleep = bpf_map_lookup_elem(&sleeps, &key);
    if (!sleep) {
        __sync_fetch_and_add(&probe_stats.no_memory, 1);
        return 0;
    }
    StackRecord *record = &sleep->record;
    sleep->began_ns = bpf_ktime_get_ns();
    sleep->switches = task->nvcsw;
    sleep->serial = config.serial;
    sleep->profiles = profiles;
    record->site = site;
    record->source = SOURCE_STACK_EVENT;
    record->flags = STACK_OF_SLEEP;
    record->caller.cpu = bpf_get_smp_processor_id();
    bpf_get_current_comm(record->caller.comm, COMM_SIZE);
    record->n_frames = frames_in(bpf_get_stack(context, record->frames, STACK_FRAMES_MAX * sizeof(__u64), 0));
    return 0;
}

/* Unlike sched_wakeup, this always runs in the waker. It can come before the switch has ended, while the
 * entry is still being written. That sleep is left behind: a later waking finds the thread past it. */
SEC("tp_btf/sched_waking")
int pmusys_wake(__u64 *context) {
    const struct task_struct *task = (const struct task_struct *)context[0];
    const __u64 key = (__u64)task;
    Sleep *sleep = task->on_cpu ? NULL : bpf_map_lookup_elem(&sleeps, &key);
    if (!sleep)
        return 0;

    StackRecord *record = &sleep->record;
    __u64 first = record->n_frames;
    if (task->nvcsw == sleep->switches && !OUT_OF_RANGE(first, STACK_FRAMES_MAX + 1)) {
        record->weight = bpf_ktime_get_ns() - sleep->began_ns;
        bpf_get_current_comm(record->waker, COMM_SIZE);
        record->n_waker_frames =
            frames_in(bpf_get_stack(context, &record->frames[first], WAKER_FRAMES_MAX * sizeof(__u64), 0));
        stack_send(record, thread_find(task), sleep->profiles & profiles_as_of(sleep->serial));
    }
    bpf_map_delete_elem(&sleeps, &key);
    return 0;
}
