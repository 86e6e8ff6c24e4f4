#pragma once

/* Which profiles a thread belongs to.
 *
 * Lineage is settled once for each profile, by walking up the thread's ancestors, and inherited from then
 * on, so an orphan stays in. Cgroups are looked at again whenever the generation changes. A name or a
 * credential changes with no notice, so those are checked at every call. */

#include "bpf/maps.h"

/* A task whose numbers are being looked up: the way to hand one to a global function. */
typedef struct TaskRef {
    __u64 thread_pid; /* the address of a struct pid */
    __u64 start_ns;
    __u32 id; /* in the initial namespace */
    __u32 kind;
} TaskRef;

static __always_inline TaskRef task_ref(const struct task_struct *task, TargetKind kind) {
    return (TaskRef){(__u64)task->thread_pid, task->start_time, task->pid, kind};
}

/* 0 when the task cannot be seen from that namespace. */
int task_id(const TaskRef *task, __u32 pid_namespace);

/* The verifier checks a hidden function where it is called, so these can take the kernel's pointers. */
__hidden void scope_refresh(const struct task_struct *task, Thread *thread);
__hidden bool scope_has_lineage(const struct task_struct *task, __u32 profile);

/* Whether a restricted profile may see the current thread. */
int owner_may_see_current(__u64 profile);
/* Of `profiles`, those that may see the current thread. It leaves the others for good. */
int scope_permitted(Thread *thread, __u32 profiles);
/* Likewise, and that want it under its present name. */
int scope_narrow(Thread *thread, __u32 profiles);

int profiles_newer_than(__u32 serial);

/* The profiles that are running and are no newer than `serial`. */
static __always_inline __u32 profiles_as_of(__u32 serial) {
    const __u32 newer = likely(serial == config.serial) ? 0 : profiles_newer_than(serial);
    return (config.active & ~newer) | CALIBRATION_BIT;
}

/* Those that count calls and timeslices here. */
static __always_inline __u32 scope_on_cpu(const Cpu *cpu, __u32 scope) {
    return scope & config.cpu_profiles[cpu->id % CPUS_MAX] & ~config.timer_only;
}

/* The kernel pads a name with NULs. */
static __always_inline const __u64 *current_comm(void) {
    const __u64 *words = (const __u64 *)bpf_get_current_task_btf()->comm;
    barrier_var(words); /* or CO-RE takes these for loads of the member's own type */
    return words;
}

static __always_inline void thread_note_comm(Thread *thread) {
    const __u64 *comm = current_comm();
    const __u64 head = comm[0];
    const __u64 tail = comm[1];
    if (unlikely(head != thread->comm[0] || tail != thread->comm[1])) {
        thread->comm[0] = head;
        thread->comm[1] = tail;
        thread->renames++;
    }
}
