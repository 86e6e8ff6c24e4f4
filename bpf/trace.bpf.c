#include "bpf/trace.h"
#include "bpf/descriptor.h"
#include "bpf/site.h"

#define AT_FDCWD (-100)
#define DEV_FD 0x2f64662f7665642fULL /* "/dev/fd/" */
#define FD_DIGITS_MAX 10

/* The old address space is gone, but the kernel leaves a copy of the path after the new environment. For
 * execveat with a directory, it has put "/dev/fd/N/" in front. */
static __always_inline __u64 executed_path(const MeasuredCall *call, const Site *site) {
    const struct mm_struct *mm = untrusted(bpf_get_current_task_btf())->mm;
    __u64 address = mm ? mm->env_end : 0;
    __u64 start = 0;
    char next = '\0';

    bpf_probe_read_user(&start, sizeof(start), (const char *)address);
    if (site->path_argument == 0 || (__s32)call->arguments[0] == AT_FDCWD || start != DEV_FD)
        return address;
    address += sizeof(start);
#pragma nounroll
    for (__u32 i = 0; i <= FD_DIGITS_MAX; i++) {
        bpf_probe_read_user(&next, 1, (const char *)address);
        if (next < '0')
            break;
        address++;
    }
    return address + (next == '/');
}

/* A path is read when its call begins, since the call or another thread may change it. The probe cannot take
 * a page fault, so one on a page that is not mapped yet is read when the call ends: the kernel has then
 * mapped it. */
GLOBAL int trace_read_path(MeasuredCall *call, __u32 after_exec) {
    const __u64 task = (__u64)bpf_get_current_task_btf();
    __u64 index = call ? call->measurement.site : SITES;
    __u64 address = 0;
    if (!call || OUT_OF_RANGE(index, SITES) ||
        !argument_at(call, config.sites[index].path_argument, &address))
        return 0;
    if (after_exec)
        address = executed_path(call, &config.sites[index]);

    bpf_map_update_elem(&paths, &task, blank, BPF_NOEXIST);
    TracedPath *path = bpf_map_lookup_elem(&paths, &task);
    if (!path)
        return 0;
    const long size = bpf_probe_read_user_str(path->text, TRACE_PATH_MAX, (const char *)address);
    path->record.path_size = size;
    path->record.file = (TracedFile){0};
    call->has_path = size > 0;
    return size > 0 ? 0 : (int)bpf_map_delete_elem(&paths, &task);
}

GLOBAL int trace_read_file(MeasuredCall *call) {
    const __u64 task = (__u64)bpf_get_current_task_btf();
    __u64 index = call ? call->measurement.site : SITES;
    __u64 fd = 0;
    if (!call || OUT_OF_RANGE(index, SITES) || !argument_at(call, config.sites[index].fd_argument, &fd) ||
        (__s32)fd < 0)
        return 0;

    if (!call->has_path)
        bpf_map_update_elem(&paths, &task, blank, BPF_ANY);
    TracedPath *path = bpf_map_lookup_elem(&paths, &task);
    call->has_file = path != NULL;
    return descriptor_name(path, fd);
}

GLOBAL int trace_forget_path(void) {
    const __u64 task = (__u64)bpf_get_current_task_btf();
    return (int)bpf_map_delete_elem(&paths, &task);
}

/* Returns whether the column passes the reader's threshold. */
GLOBAL int trace_add_column(TraceRecord *record, const Sample *sample, __u64 profile, __u64 column) {
    if (!record || !sample || OUT_OF_RANGE(profile, PROFILE_BITS) || OUT_OF_RANGE(column, SOURCES_MAX))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
    __u64 source = own->sources[column];
    if (OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1))
        return false;
    const __s64 net =
        (__s64)((sample->raw[source] << BIAS_SHIFT) - sample_bias(sample, sample_biases(sample), source));
    record->net[column] = net;
    record->valid |= 1U << column;
    return ((own->over_columns >> column) & 1) && net > own->over[column];
}

/* Likewise for the two waits. */
static __always_inline bool trace_add_waits(TraceRecord *record, const Sample *sample,
                                            const ProfileConfig *own) {
    const __s64 nets[] = {sample_off_cpu(sample) - sample->runnable, sample->runnable};
    bool passes = false;
#pragma unroll
    for (__u32 column = COLUMN_BLOCKED_TIME; column <= COLUMN_RUNNABLE_TIME; column++) {
        record->net[column] = nets[column - COLUMN_BLOCKED_TIME] * (1 << BIAS_SHIFT);
        record->valid |= 1U << column;
        passes |= ((own->over_columns >> column) & 1) && record->net[column] > own->over[column];
    }
    return passes;
}

/* The daemon polls the ring, so a record wakes nobody. */
static __always_inline void trace_send(TraceRecord *record, __u64 size, __u32 profile) {
    struct TraceRing *ring = bpf_map_lookup_elem(&trace_rings, &profile);
    if (!ring || bpf_ringbuf_output(ring, record, size, BPF_RB_NO_WAKEUP) == 0)
        return;
    StatsHeader *header = header_of(profile);
    if (header)
        __sync_fetch_and_add(&header->stats.trace_lost, 1);
}

GLOBAL int trace_sample(const Sample *sample, const Thread *thread, __u64 profile) {
    Cpu *cpu = this_cpu();
    __u64 kind = sample ? sample->kind : SITE_KINDS;
    if (!sample || !thread || !cpu || OUT_OF_RANGE(profile, PROFILE_BITS) || OUT_OF_RANGE(kind, SITE_KINDS))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    TraceRecord *record = &cpu->records[kind];

    record->valid = 0;
    __u32 passes = 0;
#pragma nounroll
    for (__u32 column = 0; column < SOURCES_MAX && column < own->columns; column++)
        passes |= trace_add_column(record, sample, profile, column);
    if (kind != SITE_TIMESLICE)
        passes |= trace_add_waits(record, sample, own);
    if (own->over_columns && !passes)
        return 0;

    record->time = sample->began_ns;
    record->returned = sample->returned;
    record->switches = sample->switches;
    record->site = sample->facts.site;
    record->result = sample->facts.result;
    record->cpu = sample->facts.cpu;
    record->weight = sample->drawn;
    record->ending = sample->ending;
    record->tid = thread->tids[profile];
    record->pid = thread->pids[profile];
    __builtin_memcpy(__builtin_assume_aligned(record->comm, 8), thread->comm, COMM_SIZE);
    if (kind == SITE_SYSCALL) /* for another kind they would be those of any thread's last call */
        __builtin_memcpy(record->arguments, cpu->measured.arguments, sizeof(record->arguments));

    const __u64 task = thread->task;
    const bool has_texts = kind == SITE_SYSCALL && (cpu->measured.has_path || cpu->measured.has_file);
    TracedPath *path = has_texts ? bpf_map_lookup_elem(&paths, &task) : NULL;
    if (!path) {
        trace_send(record, sizeof(*record), profile);
        return 0;
    }
    const __u32 path_size = path->record.path_size;
    const TracedFile file = path->record.file;
    __u64 size = (__u64)path_size + file.size;
    if (OUT_OF_RANGE(size, sizeof(path->text) + 1))
        return 0;
    path->record = *record;
    path->record.path_size = path_size;
    path->record.file = file;
    trace_send(&path->record, sizeof(*record) + size, profile);
    return 0;
}
