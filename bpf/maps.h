#pragma once

/* The probe's maps and what is fixed at load, and the ways to reach them. */

#include "bpf/state.h"

const volatile bool can_disable_preemption = false;
const volatile bool can_read_kernel = false; /* bpf_probe_read_kernel is off under lockdown */
const volatile bool can_cast = false;        /* uses bpf_rdonly_cast; see skeleton_load() */
const volatile __u32 cpu_limit = 0;          /* one more than the highest possible CPU number */
const volatile __u32 cpu_mask = 0;           /* `cpus` has room for a power of two */

Config config;
Tally tally;

/* One value, with the states of all CPUs. The daemon makes it. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, CPU_STATE_SIZE);
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, Thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, Passes);
} region_passes SEC(".maps");

/* Indexed by CPU * COUNTERS_MAX + counter; the daemon sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 32768);
    __type(key, Target);
    __type(value, __u8);
} targets SEC(".maps");

/* The threads that may still write to their rows. The daemon takes away the rows of all others. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, __u64);
    __type(value, __u8);
} writers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} bells SEC(".maps");

/* A profile's own maps are made with it, so that a profile that does not run takes no memory. */
#define MAPS_FOR_EACH_PROFILE(name, inner, count)    \
    struct {                                         \
        __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);    \
        __uint(max_entries, PROFILE_SLOTS *(count)); \
        __type(key, __u32);                          \
        __array(values, struct inner);               \
    } name SEC(".maps")

/* The daemon sets the sizes of these two. */
struct CountTable {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(Counts));
};
MAPS_FOR_EACH_PROFILE(count_tables, CountTable, 1);

struct Arena {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, ARENA_PAGE);
};
MAPS_FOR_EACH_PROFILE(arenas, Arena, GROUPS_MAX);

struct RowTable {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(RowKey));
    __uint(value_size, sizeof(Sums));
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
 * is for the programs that load.c knows, once each, in their own function. */
static __always_inline Cpu *this_cpu_directly(void) {
    __u64 id = bpf_get_smp_processor_id();
    char *states = NULL;
    asm("%0 &= %1" : "+r"(id) : "i"(BLANK_CPU_MASK));
    asm("%0 = %1 ll" : "=r"(states) : "i"(BLANK_CPU_STATES));
    return (Cpu *)(states + id * CPU_STATE_SIZE);
}

static __always_inline Thread *thread_find(struct task_struct *task) {
    return bpf_task_storage_get(&threads, task, NULL, 0);
}

/* Never from sched_switch, which holds the run queue's lock. */
static __always_inline Thread *thread_create(struct task_struct *task) {
    return bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline Passes *passes_find(struct task_struct *task) {
    return bpf_task_storage_get(&region_passes, task, NULL, 0);
}

static __always_inline struct Arena *arena_of(__u32 profile, __u32 group) {
    const __u32 number = ARENA_NUMBER(profile, group);
    return bpf_map_lookup_elem(&arenas, &number);
}

static __always_inline void *arena_bytes(struct Arena *arena, __u64 offset, __u64 size) {
    const __u32 index = offset / ARENA_PAGE;
    char *page = bpf_map_lookup_elem(arena, &index);
    barrier_var(offset); /* or the compiler drops a mask that the verifier needs */
    return page ? page + (offset & (ARENA_PAGE - size)) : NULL;
}

#define ARENA_AT(arena, Type, offset) ((Type *)arena_bytes(arena, offset, sizeof(Type)))

static __always_inline void ring_bell(BellKind kind, __u64 id) {
    Bell bell = {.kind = kind, .id = id};
    bpf_ringbuf_output(&bells, &bell, sizeof(bell), 0);
}

/* From Linux 7.2 the syscall programs can be preempted, as uprobe programs always could. Between these
 * two, a CPU's counters and scratch space are the thread's alone. */
static __always_inline void hold_cpu(void) {
    if (can_disable_preemption)
        bpf_preempt_disable();
}

static __always_inline void release_cpu(void) {
    if (can_disable_preemption)
        bpf_preempt_enable();
}
