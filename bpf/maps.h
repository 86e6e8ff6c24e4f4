#pragma once

/* The probe's maps and variables, and the ways to reach them. Each file has a weak definition of a map, and
 * the linker keeps one. */

#include "bpf/state.h"

/* Fixed at load. The first three are from daemon/bpf/kernel-features.h. */
extern const volatile bool can_disable_preemption;
extern const volatile bool can_read_kernel;
extern const volatile bool can_cast;
extern const volatile bool can_read_times;
extern const volatile __u32 cpu_limit; /* one more than the highest possible CPU number */
extern const volatile __u32 cpu_mask;  /* `cpus` has room for a power of two */

extern ProbeConfig config;
extern ProbeStats probe_stats;
/* As large as any value of a hash, and all zero. */
#define BLANK_WORDS (sizeof(TracedPath) / sizeof(__u64))
extern const __u64 blank[BLANK_WORDS];

/* For a task whose pointers will be followed. Linux 6.12's verifier searches all of the kernel's types three
 * times for each step from a pointer that it trusts. */
static __always_inline const struct task_struct *untrusted(const struct task_struct *task) {
    return can_cast ? bpf_rdonly_cast(task, bpf_core_type_id_kernel(struct task_struct)) : task;
}

/* One value, with the states of all CPUs. The daemon makes it. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, CPU_STATE_SIZE);
} cpus SEC(".maps") __weak;

/* Indexed by CPU * COUNTERS_MAX + counter; the daemon sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps") __weak;

#define HASH_MAP(name, Key, Value, entries)   \
    struct {                                  \
        __uint(type, BPF_MAP_TYPE_HASH);      \
        __uint(map_flags, BPF_F_NO_PREALLOC); \
        __uint(max_entries, entries);         \
        __uint(key_size, sizeof(Key));        \
        __uint(value_size, sizeof(Value));    \
    } name SEC(".maps") __weak

/* These four go by the address of a task. They are not task storage, which fails on a CPU for as long as
 * any thread is preempted there in the middle of using some. The daemon sets the size of the first. */
HASH_MAP(threads, __u64, Thread, 1);
HASH_MAP(passes, PassKey, Pass, 32768);
HASH_MAP(paths, __u64, TracedPath, 8192);
HASH_MAP(sleeps, __u64, Sleep, 32768);

HASH_MAP(openings, OpeningKey, Opening, 16384);
HASH_MAP(targets, ScopeTarget, __u8, 32768);
/* The threads that may still add to rows, each with the `renames` of those rows. */
HASH_MAP(writers, __u64, __u16, 65536);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} notifications SEC(".maps") __weak;

/* A profile's own maps are made with it, so that a profile that does not run takes no memory. */
#define MAPS_FOR_EACH_PROFILE(name, inner, count)   \
    struct {                                        \
        __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);   \
        __uint(max_entries, PROFILE_BITS *(count)); \
        __type(key, __u32);                         \
        __array(values, struct inner);              \
    } name SEC(".maps") __weak

/* The daemon sets the sizes of these two. */
struct CountTable {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(Counts));
};
MAPS_FOR_EACH_PROFILE(count_tables, CountTable, 1);

struct StatsMap {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, STATS_PAGE);
};
MAPS_FOR_EACH_PROFILE(stats_maps, StatsMap, GROUPS_MAX);

struct RowTable {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(RowKey));
    __uint(value_size, sizeof(RowSums));
};
MAPS_FOR_EACH_PROFILE(row_tables, RowTable, 1);

struct TraceRing {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
};
MAPS_FOR_EACH_PROFILE(trace_rings, TraceRing, 1);

static __always_inline Cpu *cpu_at(__u32 id) {
    const __u32 only = 0;
    char *states = bpf_map_lookup_elem(&cpus, &only);
    if (!states)
        return NULL;
    barrier_var(states); /* or the compiler adds the offset before the check */
    return (Cpu *)(states + (__u64)(id & cpu_mask) * CPU_STATE_SIZE);
}

static __always_inline Cpu *this_cpu(void) {
    return cpu_at(bpf_get_smp_processor_id());
}

/* The same with no lookup, which would be a third of what a call that is out of scope costs. Never NULL. It
 * is for the programs that skeleton.c knows, once each, in their own function. */
static __always_inline Cpu *this_cpu_directly(void) {
    __u64 id = bpf_get_smp_processor_id();
    char *states = NULL;
    asm("%0 &= %1" : "+r"(id) : "i"(BLANK_CPU_MASK));
    asm("%0 = %1 ll" : "=r"(states) : "i"(BLANK_CPU_STATES));
    return (Cpu *)(states + id * CPU_STATE_SIZE);
}

static __always_inline Thread *thread_find(const struct task_struct *task) {
    const __u64 key = (__u64)task;
    return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline Pass *pass_find(const Thread *thread, __u64 region) {
    const PassKey key = {thread->task, region};
    return bpf_map_lookup_elem(&passes, &key);
}

static __always_inline struct StatsMap *stats_map_of(__u32 profile, __u32 group) {
    const __u32 number = STATS_MAP_NUMBER(profile, group);
    return bpf_map_lookup_elem(&stats_maps, &number);
}

static __always_inline void *stats_bytes(struct StatsMap *map, __u64 offset, __u64 size) {
    const __u32 index = offset / STATS_PAGE;
    char *page = bpf_map_lookup_elem(map, &index);
    barrier_var(offset); /* or the compiler drops a mask that the verifier needs */
    return page ? page + (offset & (STATS_PAGE - size)) : NULL;
}

#define STATS_AT(map, Type, offset) ((Type *)stats_bytes(map, offset, sizeof(Type)))

static __always_inline StatsHeader *header_of(__u64 profile) {
    struct StatsMap *map = stats_map_of(profile, 0);
    const __u32 first = 0;
    return map ? bpf_map_lookup_elem(map, &first) : NULL;
}

static __always_inline void notify(Notification notification) {
    bpf_ringbuf_output(&notifications, &notification, sizeof(notification), 0);
}

/* Between these two, a CPU's counters and scratch space are the thread's alone. Where the kernel lacks the
 * means, it does not preempt the syscall programs, and a pass that it preempts in a reading is lost. */
static __always_inline void hold_cpu(void) {
    if (can_disable_preemption)
        bpf_preempt_disable();
}

static __always_inline void release_cpu(void) {
    if (can_disable_preemption)
        bpf_preempt_enable();
}
