#include "bpf/scope.h"

/* Each step costs the verifier time in every program. The long walk is made once, when a profile starts; the
 * short one is for tasks born during that, or hidden from it by a PID namespace. */
#define ANCESTORS_MAX 128
#define ANCESTORS_LATE_MAX 16
#define CGROUP_DEPTH_MAX 24
#define PID_NAMESPACE_DEPTH_MAX 32

GLOBAL int profiles_newer_than(__u32 serial) {
    __u32 newer = 0;
#pragma unroll
    for (__u32 profile = 0; profile < PROFILE_BITS; profile++)
        newer |= (__u32)(((__u64)serial - config.profiles[profile].serial) >> 63) << profile;
    return (int)newer;
}

static __always_inline __u32 id_in_namespace(const TaskRef *task, __u32 pid_namespace) {
    if (pid_namespace == 0)
        return task->id;
    if (!can_read_kernel)
        return 0;

    const struct pid *pid = (const struct pid *)task->thread_pid;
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

GLOBAL int task_id(const TaskRef *task, __u32 pid_namespace) {
    return task ? (int)id_in_namespace(task, pid_namespace) : 0;
}

static __always_inline bool is_target(__u32 profile, __u32 kind, __u64 id) {
    const ScopeTarget target = {.id = id, .profile = profile, .kind = kind};
    return bpf_map_lookup_elem(&targets, &target) != NULL;
}

GLOBAL int task_is_target(const TaskRef *task, __u64 profile) {
    if (!task || OUT_OF_RANGE(profile, PROFILE_BITS))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
    /* A task younger than the profile only has a number that a target once had. */
    return task->start_ns <= own->start_ns &&
           is_target(profile, task->kind, id_in_namespace(task, own->pid_namespace));
}

GLOBAL int profiles_naming_task(const TaskRef *task, __u32 candidates) {
    __u32 found = 0;
    FOR_EACH_BIT(profile, candidates, PROFILE_BITS)
        found |= (__u32)task_is_target(task, profile) << profile;
    return (int)found;
}

GLOBAL int cgroup_is_target(__u64 id, __u32 profile) {
    return is_target(profile, TARGET_CGROUP, id);
}

GLOBAL int profiles_naming_cgroup(__u64 id, __u32 candidates) {
    __u32 found = 0;
    FOR_EACH_BIT(profile, candidates, PROFILE_BITS)
        found |= (__u32)cgroup_is_target(id, profile) << profile;
    return (int)found;
}

static __always_inline __u32 find_lineage(const struct task_struct *task, __u32 candidates, __u32 ancestors) {
    TaskRef ref = task_ref(task, TARGET_THREAD);
    __u32 found = profiles_naming_task(&ref, candidates);

    /* Any thread of the process leads to its leader. This way ends the verifier's trust in the pointer, and
     * Linux 6.12 searches all of its types three times for each step from a trusted one. */
    const struct task_struct *any_thread = task->signal->curr_target;
    if (!any_thread) /* the first CPU's idle task */
        return found;
    const struct task_struct *process = any_thread->group_leader;
#pragma nounroll
    for (__u32 i = 0; i < ancestors && process->pid != 0; i++) {
        ref = task_ref(process, TARGET_PROCESS);
        found |= profiles_naming_task(&ref, candidates);
        process = process->real_parent->group_leader;
    }
    return found;
}

__hidden GLOBAL bool scope_has_lineage(const struct task_struct *task, __u32 profile) {
    return find_lineage(task, 1U << profile, ANCESTORS_MAX) != 0;
}

static __always_inline __u32 find_cgroups(const struct cgroup *cgroup, __u32 candidates) {
    __u32 found = 0;
#pragma nounroll
    for (__u32 i = 0; i < CGROUP_DEPTH_MAX; i++) {
        found |= profiles_naming_cgroup(cgroup->kn->id, candidates);
        const struct cgroup_subsys_state *parent = cgroup->self.parent;
        if (!parent)
            break;
        cgroup = parent->cgroup;
    }
    return found;
}

/* Notes a task's number in a profile's namespace. One that is being reaped keeps what it had. */
GLOBAL int note_id(Thread *thread, const TaskRef *task, __u64 profile) {
    if (!thread || !task || OUT_OF_RANGE(profile, PROFILE_BITS) || task->thread_pid == 0)
        return 0;
    const __u32 id = id_in_namespace(task, config.profiles[profile].pid_namespace);
    if (task->kind == TARGET_THREAD)
        thread->tids[profile] = id;
    else
        thread->pids[profile] = id;
    return 0;
}

GLOBAL int note_ids(Thread *thread, const TaskRef *task, __u32 profiles) {
    FOR_EACH_BIT(profile, profiles, PROFILE_BITS)
        note_id(thread, task, profile);
    return 0;
}

GLOBAL int seeded_lineage(const Thread *thread) {
    if (!thread)
        return 0;
    __u32 found = 0;
#pragma unroll
    for (__u32 profile = 0; profile < PROFILE_BITS; profile++)
        found |= (__u32)(((__u64)(thread->seeds[profile] ^ config.profiles[profile].serial) - 1) >> 63)
                 << profile;
    return (int)found;
}

GLOBAL int profiles_started_after(__u64 ns) {
    __u32 later = 0;
#pragma unroll
    for (__u32 profile = 0; profile < PROFILE_BITS; profile++)
        later |= (__u32)((ns - config.profiles[profile].start_ns) >> 63) << profile;
    return (int)later;
}

__hidden GLOBAL void scope_refresh(const struct task_struct *task, Thread *thread) {
    task = untrusted(task);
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
        const __u32 found = (find_lineage(task, fresh, ANCESTORS_LATE_MAX) | seeded_lineage(thread)) & fresh;
        /* A younger task comes here if it had no memory to inherit into. It may never call execve. */
        const __u32 waiting = config.from_exec & profiles_started_after(task->start_time);
        thread->lineage |= found & ~waiting;
        thread->armed |= found & waiting;
    }

    const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
    thread->cgroup = cgroup->kn->id;
    thread->scope = active & ~thread->barred & (~config.by_lineage | thread->lineage);
    if (thread->scope & config.by_cgroup)
        thread->scope &= ~config.by_cgroup | find_cgroups(cgroup, thread->scope & config.by_cgroup);

    TaskRef ref = task_ref(task->group_leader, TARGET_PROCESS);
    thread->process_start = ref.start_ns;
    note_ids(thread, &ref, thread->scope);
    ref = task_ref(task, TARGET_THREAD);
    note_ids(thread, &ref, thread->scope);
    if ((__u32)task_id(&ref, config.daemon_namespace) == config.calibrator)
        thread->scope |= CALIBRATION_BIT;

    thread->serial = serial;
    thread->generation = generation;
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

/* The test that ptrace makes: every id is the owner's, and the thread has not asked for privacy. Inside
 * a call, overlayfs and others lend the thread another `cred`, which says nothing about its owner. */
GLOBAL int owner_may_see_current(__u64 profile) {
    if (OUT_OF_RANGE(profile, PROFILE_BITS))
        return false;
    const struct task_struct *task = untrusted(bpf_get_current_task_btf());
    const struct cred *cred = task->real_cred;
    const __u32 uid = config.profiles[profile].uid;
    const __u32 gid = config.profiles[profile].gid;
    return cred->uid.val == uid && cred->euid.val == uid && cred->suid.val == uid && cred->gid.val == gid &&
           cred->egid.val == gid && cred->sgid.val == gid && is_dumpable(task);
}

static __always_inline __u32 permit(Thread *thread, __u32 profiles) {
    const __u32 restricted = profiles & config.restricted;
    __u32 refused = 0;
    FOR_EACH_BIT(profile, restricted, PROFILE_BITS)
        refused |= (__u32)(owner_may_see_current(profile) ^ 1) << profile;
    thread->barred |= refused;
    return profiles & ~thread->barred;
}

GLOBAL int scope_permitted(Thread *thread, __u32 profiles) {
    return thread ? (int)permit(thread, profiles) : 0;
}

GLOBAL int current_is_named(__u64 profile) {
    if (OUT_OF_RANGE(profile, PROFILE_BITS))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
    const __u64 *comm = current_comm();
    const __u64 head = comm[0];
    const __u64 tail = comm[1];
#pragma nounroll
    for (__u32 i = 0; i < COMMS_MAX && i < own->n_comms; i++)
        if (own->comms[i][0] == head && own->comms[i][1] == tail)
            return true;
    return false;
}

GLOBAL int scope_narrow(Thread *thread, __u32 profiles) {
    const __u32 by_comm = profiles & config.by_comm;
    __u32 unwanted = 0;
    FOR_EACH_BIT(profile, by_comm, PROFILE_BITS)
        unwanted |= (__u32)(current_is_named(profile) ^ 1) << profile;
    return thread ? (int)permit(thread, profiles & ~unwanted) : 0;
}
