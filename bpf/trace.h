#pragma once

/* Sending single calls and quanta to a profile's reader. The daemon polls the ring, so a record wakes nobody.
 */

#include "bpf/details.h"
#include "bpf/record.h"

typedef struct Draft {
    TraceRecord record;
    char path[TRACE_PATH_MAX];
} Draft;

/* One for calls, and one for quanta, which an interrupt may cut while a call is being written. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __type(value, Draft);
} trace_drafts SEC(".maps");

/* A path is read after its call, when it is sure to be in memory and reading it warms nothing for the
 * call. Only execve's has to be saved beforehand. */
typedef struct ExecPath {
    __u32 size;
    char text[1024];
} ExecPath;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, ExecPath);
} exec_paths SEC(".maps");

static __always_inline __u32 read_path(const Measurement *measurement, const Rule *rule, char *ret,
                                       __u32 size) {
    __u64 address = 0;
    if (!argument_at(measurement, rule->path_argument, &address))
        return 0;
    const long length = bpf_probe_read_user_str(ret, size, (const void *)address);
    return length > 0 ? length : 0;
}

static __always_inline void trace_save_exec_path(const Measurement *measurement, const Rule *rule) {
    ExecPath *path =
        bpf_task_storage_get(&exec_paths, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (path)
        path->size = read_path(measurement, rule, path->text, sizeof(path->text));
}

GLOBAL int trace_add_path(Draft *draft, const Measurement *measurement, __u64 slot) {
    if (!draft || !measurement || OUT_OF_RANGE(slot, SYSCALL_SLOTS))
        return 0;
    TraceRecord *record = &draft->record;
    const Rule *rule = &config.rules[slot];
    if (!(rule->flags & RULE_EXECS) || record->result != 0) {
        record->path_size = read_path(measurement, rule, draft->path, sizeof(draft->path));
        return 0;
    }
    ExecPath *path = bpf_task_storage_get(&exec_paths, bpf_get_current_task_btf(), NULL, 0);
    if (path) {
        __builtin_memcpy(draft->path, __builtin_assume_aligned(path->text, 4), sizeof(path->text));
        record->path_size = path->size;
        path->size = 0;
    }
    return 0;
}

/* Returns whether the column passes the reader's threshold. */
GLOBAL int trace_add_column(TraceRecord *record, const Sample *sample, __u64 profile, __u64 column) {
    if (!record || !sample || OUT_OF_RANGE(profile, PROFILE_SLOTS) || OUT_OF_RANGE(column, SOURCES_MAX))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
    __u64 source = own->sources[column];
    if (OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1))
        return false;
    const __s64 net =
        (__s64)((sample->raw[source] << BIAS_SHIFT) - sample_bias(sample, sample_epoch(sample), source));
    record->net[column] = net;
    record->valid |= 1U << column;
    return ((own->over_columns >> column) & 1) && net > own->over[column];
}

GLOBAL int trace_sample(const Sample *sample, const Thread *thread, __u64 profile) {
    if (!sample || !thread || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    const __u32 is_quantum = own->trace == TRACE_QUANTA;
    const __u32 key = profile;
    Draft *draft = bpf_map_lookup_elem(&trace_drafts, &is_quantum);
    const Cpu *cpu = this_cpu();
    if (!draft || !cpu)
        return 0;
    TraceRecord *record = &draft->record;

    record->valid = 0;
    __u32 passes = 0;
#pragma nounroll
    for (__u32 column = 0; column < SOURCES_MAX && column < own->columns; column++)
        passes |= trace_add_column(record, sample, profile, column);
    if (own->over_columns && !passes)
        return 0;

    record->time = sample->began_ns;
    record->returned = sample->returned;
    record->switches = sample->switches;
    record->slot = sample->slot;
    record->result = sample->result;
    record->cpu = sample->cpu;
    record->weight = sample->weight;
    record->ending = sample->ending;
    record->tid = thread->tids[profile];
    record->pid = thread->pids[profile];
    record->path_size = 0;
    __builtin_memcpy(__builtin_assume_aligned(record->comm, 8), thread->comm, COMM_SIZE);
    if (!is_quantum) /* for which they would be those of any thread's last call */
        __builtin_memcpy(record->arguments, cpu->measurement.arguments, sizeof(record->arguments));
    if (sample->ending == ENDED_RETURNED)
        trace_add_path(draft, &cpu->measurement, sample->slot);

    __u64 size = sizeof(TraceRecord) + (__u64)record->path_size;
    struct TraceRing *ring = bpf_map_lookup_elem(&trace_rings, &key);
    if (!ring || OUT_OF_RANGE(size, sizeof(*draft) + 1))
        return 0;
    if (bpf_ringbuf_output(ring, draft, size, BPF_RB_NO_WAKEUP) != 0) {
        ArenaHeader *header = header_of(profile);
        if (header)
            __sync_fetch_and_add(&header->trace_lost, 1);
    }
    return 0;
}

/* Records a sample for one of the profiles that chose it, and traces it if that profile has a reader. */
GLOBAL int deliver_sample(Sample *sample, Thread *thread, const Choice *choice, __u64 profile) {
    if (!sample || !thread || !choice || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return 0;
    sample->weight = choice->weights[profile];
    record_sample(sample, thread, profile);
    if (unlikely(config.profiles[profile].trace ==
                 (sample->slot == SLOT_QUANTUM ? TRACE_QUANTA : TRACE_CALLS)))
        trace_sample(sample, thread, profile);
    return 0;
}

static __always_inline void deliver(Sample *sample, Thread *thread, const Choice *choice, __u32 profiles) {
    sample->valid &= config.epochs[sample->epoch & 1].calibrated;
    thread_identify(thread);
    FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS)
        deliver_sample(sample, thread, choice, profile);
}
