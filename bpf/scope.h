#pragma once

/* Which profiles a thread belongs to.
 *
 * Lineage is settled once for each profile, by walking up the thread's ancestors, and inherited from then
 * on, so an orphan stays in. Cgroups are looked at again whenever the generation changes. A name or a
 * credential changes with no notice, so those are checked at every call. */

#include "bpf/maps.h"

/* Each step costs the verifier time in every program. The long walk is made once, when a profile starts; the
 * short one is for tasks born during that, or hidden from it by a PID namespace. */
#define ANCESTORS_MAX 128
#define ANCESTORS_LATE_MAX 16
#define CGROUP_DEPTH_MAX 24
#define PID_NAMESPACE_DEPTH_MAX 32

GLOBAL int profiles_newer_than(__u32 serial) {
    __u32 newer = 0;
#pragma unroll
    for (__u32 profile = 0; profile < PROFILE_SLOTS; profile++)
        newer |= (__u32)(((__u64)serial - config.profiles[profile].serial) >> 63) << profile;
    return (int)newer;
}

/* The profiles that are running and are no newer than `serial`. */
static __always_inline __u32 profiles_as_of(__u32 serial) {
    const __u32 newer = likely(serial == config.serial) ? 0 : profiles_newer_than(serial);
    return (config.active & ~newer) | CALIBRATION_BIT;
}

static __always_inline void subject_set(Thread *thread, const struct task_struct *task, TargetKind kind) {
    thread->subject.thread_pid = (__u64)task->thread_pid;
    thread->subject.start_ns = task->start_time;
    thread->subject.id = task->pid;
    thread->subject.kind = kind;
}

/* 0 when the subject cannot be seen from that namespace. */
GLOBAL int subject_id(const Thread *thread, __u32 pid_namespace) {
    if (!thread)
        return 0;
    if (pid_namespace == 0)
        return (int)thread->subject.id;
    if (!can_read_kernel)
        return 0;

    const struct pid *pid = (const struct pid *)thread->subject.thread_pid;
    const __u32 depth = BPF_CORE_READ(pid, level);
    const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
#pragma nounroll
    for (__u64 level = 1; level <= PID_NAMESPACE_DEPTH_MAX && level <= depth; level++) {
        const struct upid *number = (const struct upid *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

GLOBAL int is_target(__u32 profile, __u32 kind, __u64 id) {
    const Target target = {.id = id, .profile = profile, .kind = kind};
    return bpf_map_lookup_elem(&targets, &target) != NULL;
}

GLOBAL int subject_is_target(const Thread *thread, __u64 profile) {
    if (!thread || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
    /* A task younger than the profile only has a number that a target once had. */
    return thread->subject.start_ns <= own->start_ns &&
           is_target(profile, thread->subject.kind, (__u32)subject_id(thread, own->pid_namespace));
}

GLOBAL int profiles_naming_subject(const Thread *thread, __u32 candidates) {
    __u32 found = 0;
    FOR_EACH_BIT(profile, candidates, PROFILE_SLOTS)
        found |= (__u32)subject_is_target(thread, profile) << profile;
    return (int)found;
}

GLOBAL int profiles_naming_cgroup(__u64 id, __u32 candidates) {
    __u32 found = 0;
    FOR_EACH_BIT(profile, candidates, PROFILE_SLOTS)
        found |= (__u32)is_target(profile, TARGET_CGROUP, id) << profile;
    return (int)found;
}

static __always_inline __u32 find_lineage(const struct task_struct *task, Thread *thread, __u32 candidates,
                                          __u32 ancestors) {
    subject_set(thread, task, TARGET_THREAD);
    __u32 found = profiles_naming_subject(thread, candidates);

    /* Any thread of the process leads to its leader. This way ends the verifier's trust in the pointer, and
     * Linux 6.12 searches all of its types three times for each step from a trusted one. */
    const struct task_struct *process = task->signal->curr_target->group_leader;
#pragma nounroll
    for (__u32 i = 0; i < ancestors && process->pid != 0; i++) {
        subject_set(thread, process, TARGET_PROCESS);
        found |= profiles_naming_subject(thread, candidates);
        process = process->real_parent->group_leader;
    }
    return found;
}

static __always_inline __u32 find_cgroups(const struct cgroup *cgroup, __u32 candidates) {
    __u32 found = 0;
#pragma nounroll
    for (__u32 i = 0; i < CGROUP_DEPTH_MAX; i++) {
        const __u64 id = cgroup->kn->id; /* a read through NULL, above the root, gives 0 */
        if (id == 0)
            break;
        found |= profiles_naming_cgroup(id, candidates);
        cgroup = cgroup->self.parent->cgroup;
    }
    return found;
}

/* Notes the subject's number in a profile's namespace. One that is being reaped keeps what it had. */
GLOBAL int subject_note(Thread *thread, __u64 profile) {
    if (!thread || OUT_OF_RANGE(profile, PROFILE_SLOTS) || thread->subject.thread_pid == 0)
        return 0;
    const __u32 id = subject_id(thread, config.profiles[profile].pid_namespace);
    if (thread->subject.kind == TARGET_THREAD)
        thread->tids[profile] = id;
    else
        thread->pids[profile] = id;
    return 0;
}

GLOBAL int subject_note_all(Thread *thread, __u32 profiles) {
    FOR_EACH_BIT(profile, profiles, PROFILE_SLOTS)
        subject_note(thread, profile);
    return 0;
}

GLOBAL int seeded_lineage(const Thread *thread) {
    if (!thread)
        return 0;
    __u32 found = 0;
#pragma unroll
    for (__u32 profile = 0; profile < PROFILE_SLOTS; profile++)
        found |= (__u32)(((__u64)(thread->seeds[profile] ^ config.profiles[profile].serial) - 1) >> 63)
                 << profile;
    return (int)found;
}

/* In line in both of its callers: the exit program has no frame to spare. */
static __always_inline void scope_work_out(const struct task_struct *task, Thread *thread) {
    /* Read first: a change while this runs must leave the thread out of date. */
    const __u32 generation = READ_ONCE(config.generation);
    const __u32 serial = READ_ONCE(config.serial);
    const __u32 active = profiles_as_of(serial) & ~CALIBRATION_BIT;
    const __u32 known = profiles_as_of(thread->serial);

    thread->lineage &= known;
    thread->armed &= known;
    thread->barred &= known;
    const __u32 fresh = active & ~known & config.by_lineage;
    if (fresh) {
        const __u32 found =
            (find_lineage(task, thread, fresh, ANCESTORS_LATE_MAX) | seeded_lineage(thread)) & fresh;
        thread->lineage |= found & ~config.from_exec;
        thread->armed |= found & config.from_exec;
    }

    const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
    thread->cgroup = cgroup->kn->id;
    thread->scope = active & ~thread->barred & (~config.by_lineage | thread->lineage);
    if (thread->scope & config.by_cgroup)
        thread->scope &= ~config.by_cgroup | find_cgroups(cgroup, thread->scope & config.by_cgroup);

    subject_set(thread, task->group_leader, TARGET_PROCESS);
    thread->process_start = thread->subject.start_ns;
    subject_note_all(thread, thread->scope);
    subject_set(thread, task, TARGET_THREAD);
    subject_note_all(thread, thread->scope);
    if ((__u32)subject_id(thread, config.daemon_namespace) == config.calibrator)
        thread->scope |= CALIBRATION_BIT;

    thread->serial = serial;
    thread->generation = generation;
}

APART void scope_refresh(const struct task_struct *task, Thread *thread) {
    scope_work_out(task, thread);
}

GLOBAL int scope_refresh_current(Thread *thread) {
    if (thread)
        scope_work_out(bpf_get_current_task_btf(), thread);
    return 0;
}

static __always_inline bool is_dumpable(const struct task_struct *task) {
    if (bpf_core_field_exists(task->exec_state))
        return task->exec_state->dumpable == TASK_DUMPABLE_OWNER;

    const struct mm_struct *mm = task->mm;
    if (!mm) /* exiting, and it was checked on the way in */
        return true;
    const struct mm_struct___bitmap *newer = (const struct mm_struct___bitmap *)mm;
    if (bpf_core_field_exists(newer->flags.__mm_flags))
        return (newer->flags.__mm_flags[0] & 3) == TASK_DUMPABLE_OWNER;
    return (mm->flags & 3) == TASK_DUMPABLE_OWNER;
}

/* The test that ptrace makes: every id is the owner's, and the thread has not asked for privacy. */
GLOBAL int owner_may_see_current(__u64 profile) {
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return false;
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct cred *cred = task->cred;
    const __u32 uid = config.profiles[profile].uid;
    const __u32 gid = config.profiles[profile].gid;
    return cred->uid.val == uid && cred->euid.val == uid && cred->suid.val == uid && cred->gid.val == gid &&
           cred->egid.val == gid && cred->sgid.val == gid && is_dumpable(task);
}

/* Of `profiles`, those that may see the current thread. It leaves the others for good. In line, for the
 * same reason as scope_work_out(). */
static __always_inline __u32 scope_permit(Thread *thread, __u32 profiles) {
    const __u32 restricted = profiles & config.restricted;
    __u32 refused = 0;
    FOR_EACH_BIT(profile, restricted, PROFILE_SLOTS)
        refused |= (__u32)(owner_may_see_current(profile) ^ 1) << profile;
    thread->barred |= refused;
    return profiles & ~thread->barred;
}

GLOBAL int scope_permitted(Thread *thread, __u32 profiles) {
    return thread ? (int)scope_permit(thread, profiles) : 0;
}

/* The kernel pads a name with NULs. */
static __always_inline const __u64 *comm_words(const struct task_struct *task) {
    const __u64 *words = (const __u64 *)task->comm;
    barrier_var(words); /* or CO-RE takes these for loads of the member's own type */
    return words;
}

static __always_inline void current_comm(__u64 *ret) {
    const __u64 *words = comm_words(bpf_get_current_task_btf());
    ret[0] = words[0];
    ret[1] = words[1];
}

GLOBAL int comm_is_named(__u64 profile, __u64 head, __u64 tail) {
    if (OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
#pragma nounroll
    for (__u32 i = 0; i < COMMS_MAX && i < own->n_comms; i++)
        if (own->comms[i][0] == head && own->comms[i][1] == tail)
            return true;
    return false;
}

/* Of `profiles`, those that may see the current thread and want it under its present name. */
GLOBAL int scope_narrow(Thread *thread, __u32 profiles) {
    const __u32 by_comm = profiles & config.by_comm;
    __u32 unwanted = 0;
    if (by_comm) {
        __u64 comm[2] = {0};
        current_comm(comm);
        FOR_EACH_BIT(profile, by_comm, PROFILE_SLOTS)
            unwanted |= (__u32)(comm_is_named(profile, comm[0], comm[1]) ^ 1) << profile;
    }
    return thread ? (int)scope_permit(thread, profiles & ~unwanted) : 0;
}
