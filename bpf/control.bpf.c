/* The probe's variables, and the programs that the daemon runs itself. */

#include "bpf/descriptor.h"
#include "bpf/thread.h"
#include "bpf/timeslice.h"

char LICENSE[] SEC("license") = "GPL";

const volatile bool can_disable_preemption = false;
const volatile bool can_read_kernel = false;
const volatile bool can_cast = false;
const volatile bool can_read_times = false;
const volatile __u32 cpu_limit = 0;
const volatile __u32 cpu_mask = 0;
const __u64 blank[BLANK_WORDS] = {0};

ProbeConfig config;
ProbeStats probe_stats;
ProbeRequest request;

/* Run over all tasks before a profile starts, to settle their lineage while their parents are still there. */
SEC("iter/task")
int pmusys_seed(const struct bpf_iter__task *context) {
    const struct task_struct *task = context->task;
    __u64 profile = request.profile;
    if (!task || OUT_OF_RANGE(profile, PROFILE_BITS) || !scope_has_lineage(task, profile))
        return 0;
    /* Nothing would delete the state of a task that is past its last switch. */
    Thread *thread = task->flags & PF_EXITING ? NULL : thread_ensure(task);
    if (thread)
        thread->seeds[profile] = config.profiles[profile].serial;
    return 0;
}

/* Lists the tasks with their numbers in two PID namespaces. */
SEC("iter/task")
int pmusys_list(const struct bpf_iter__task *context) {
    const struct task_struct *task = context->task;
    if (!task)
        return 0;
    const Thread *thread = thread_find(task);
    const TaskRef own = task_ref(task, TARGET_THREAD);
    const TaskRef leader = task_ref(task->group_leader, TARGET_PROCESS);
    const TaskEntry entry = {
        .thread = thread ? thread->id : 0,
        .process_start = leader.start_ns,
        .tid = task_id(&own, request.other_namespace),
        .pid = task_id(&leader, request.other_namespace),
        .own_tid = task_id(&own, request.own_namespace),
        .own_pid = task_id(&leader, request.own_namespace),
    };
    bpf_seq_write(context->meta->seq, &entry, sizeof(entry));
    return 0;
}

GLOBAL int read_row(__u64 index) {
    struct RowTable *table = bpf_map_lookup_elem(&row_tables, &request.profile);
    if (!table || OUT_OF_RANGE(index, ENTRIES_AT_ONCE))
        return 0;
    RowEntry *entry = &request.entries[index];
    const RowSums *sums = bpf_map_lookup_elem(table, &entry->key);
    const __u16 *renames = bpf_map_lookup_elem(&writers, &entry->key.thread);

    entry->thread_lives = renames != NULL;
    entry->has_writer = renames && *renames == entry->key.renames;
    if (sums)
        entry->sums = *sums;
    return 0;
}

/* Takes an Operation, and returns 0 or a negative errno. It stands in for the syscalls that read and write
 * maps: while a thread is preempted inside one of those, the kernel skips every classic tracepoint's program
 * on that CPU, and hides the event from perf. */
SEC("raw_tp")
int pmusys_request(const __u64 *context) {
    const __u8 yes = 1;
    if (context[0] == OPERATION_ADD_TARGET)
        return (int)bpf_map_update_elem(&targets, &request.target, &yes, BPF_ANY);
    if (context[0] == OPERATION_REMOVE_TARGET)
        return (int)bpf_map_delete_elem(&targets, &request.target);
    if (context[0] == OPERATION_TAKE_ROW) {
        struct RowTable *table = bpf_map_lookup_elem(&row_tables, &request.profile);
        read_row(0);
        return table ? (int)bpf_map_delete_elem(table, &request.entries[0].key) : -ENOENT;
    }
#pragma nounroll
    for (__u64 i = 0; i < ENTRIES_AT_ONCE && i < request.count; i++)
        read_row(i);
    return 0;
}

#define TRACERS_MAX 16

/* Takes the descriptor of one of the probe's links, or with a second argument of 1, that of the perf event
 * behind a classic one. Returns how many users its tracepoint has, be they BPF's, perf's or ftrace's, or 0
 * when it cannot tell. */
SEC("raw_tp")
int pmusys_tracers(const __u64 *context) {
    if (!can_read_kernel)
        return 0;
    const struct file *file = descriptor_file(context[0]);
    const struct tracepoint *tracepoint = NULL;
    int users = 0;
    if (context[1]) {
        const struct perf_event *event = BPF_CORE_READ(file, private_data);
        const struct trace_event_call *call = BPF_CORE_READ(event, tp_event);
        tracepoint = BPF_CORE_READ(call, tp);
        users = BPF_CORE_READ(call, perf_refcount) - 1; /* they share one handler */
    } else {
        const struct bpf_raw_tp_link *link = BPF_CORE_READ(file, private_data);
        tracepoint = BPF_CORE_READ(link, btp, tp);
    }

    const char *handlers = (const char *)BPF_CORE_READ(tracepoint, funcs);
#pragma nounroll
    for (__u64 i = 0; i < TRACERS_MAX; i++) {
        const struct tracepoint_func *handler =
            (const struct tracepoint_func *)(handlers + i * bpf_core_type_size(struct tracepoint_func));
        if (!BPF_CORE_READ(handler, func))
            break;
        users++;
    }
    return users;
}

/* Takes a counter's descriptor, CPU and index. Notes where the counter is, if the probe can look at it. The
 * first two software events are clocks, which only move when they are read. */
SEC("raw_tp")
int pmusys_locate(const __u64 *context) {
    Cpu *cpu = cpu_at(context[1]);
    __u64 index = context[2];
    if (!can_cast || !can_read_kernel || !cpu || OUT_OF_RANGE(index, COUNTERS_MAX))
        return 0;
    const struct file *file = descriptor_file(context[0]);
    const struct perf_event *event = BPF_CORE_READ(file, private_data);
    const bool is_current = BPF_CORE_READ(event, attr.type) == PERF_TYPE_SOFTWARE &&
                            BPF_CORE_READ(event, attr.config) > PERF_COUNT_SW_TASK_CLOCK;
    cpu->tail.events[index] = (__u64)event | (is_current ? EVENT_IS_CURRENT : 0);
    return 0;
}

/* Run on a CPU, by an IPI. Returns 1 to be run again. */
SEC("raw_tp")
int pmusys_flush(const __u64 *context __attribute__((unused))) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Cpu *cpu = this_cpu();
    if (!cpu || task->pid == 0)
        return 0;
    if (cpu->busy)
        return 1;
    Thread *thread = thread_ensure(task);
    if (!thread)
        return 0;
    if (thread->generation != config.generation)
        scope_refresh(task, thread);
    /* A measured call that is under way here must close with the counters that it opened with. */
    if (!(cpu->call & CALL_MEASURED))
        cpu_set_epoch(cpu, thread->scope);
    timeslice_record(cpu, thread);
    timeslice_cut(cpu, thread);
    timeslice_record(cpu, thread);
    return 0;
}
