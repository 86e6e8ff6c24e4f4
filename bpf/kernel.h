#pragma once

/* The parts of the kernel's types that the probe reads. libbpf finds each field in the running kernel's
 * BTF, so the build does not depend on any kernel's headers. A name ending in ___x is one more shape that
 * the same type has had. */

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* From libbpf 1.4 on, this header marks the function as the kernel's in every object: see KFUNC below. */
#define bpf_rdonly_cast bpf_rdonly_cast_of_libbpf
#include <bpf/bpf_core_read.h>
#undef bpf_rdonly_cast
#include <bpf/bpf_helpers.h>

#define TASK_DEAD 0x80
#define PF_EXITING 4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define SECCOMP_MODE_FILTER 2
#define PERF_TYPE_SOFTWARE 1
#define PERF_COUNT_SW_TASK_CLOCK 1

/* What an interrupted call returns on its way to being restarted or turned into EINTR. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516
#define ERRNO_MAX 4095

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
    unsigned long bp, bx, r14, r10, r9, r8, cx, dx, si, di, orig_ax, ip, sp;
};

struct thread_info {
    __u32 status;
};

struct thread_struct {
    unsigned long fsbase;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
    __u64 regs[31];
    __u64 sp, pc, orig_x0;
    __s32 syscallno;
};

struct thread_info {
    unsigned long flags;
};

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};
#else
#error "pmusys supports x86-64 and arm64"
#endif

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct kernfs_node {
    const char *name;
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

struct cred {
    kuid_t uid, suid, euid;
    kgid_t gid, sgid, egid;
};

struct mm_struct {
    unsigned long start_stack;
    unsigned long env_end;
    unsigned long flags;
};

struct mm_struct___bitmap {
    struct {
        unsigned long __mm_flags[1];
    } flags;
};

enum task_dumpable {
    TASK_DUMPABLE_OFF,
    TASK_DUMPABLE_OWNER
};

struct task_exec_state {
    enum task_dumpable dumpable;
};

struct super_block {
    unsigned long s_magic;
};

struct qstr {
    const unsigned char *name;
};

struct hlist_bl_node {
    struct hlist_bl_node **pprev;
};

struct dentry {
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned long i_ino;
    unsigned short i_mode;
    struct super_block *i_sb;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct sock_common {
    unsigned short skc_family;
};

struct sock {
    struct sock_common __sk_common;
    __u16 sk_protocol;
};

struct socket {
    struct sock *sk;
};

struct seccomp {
    int mode;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    __u64 run_delay;
};

struct signal_struct {
    struct task_struct *curr_target;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    unsigned int flags;
    unsigned int on_cpu;
    unsigned long nvcsw;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct task_exec_state *exec_state;
    int pid;
    int tgid;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct signal_struct *signal;
    struct pid *thread_pid;
    __u64 start_time;
    const struct cred *real_cred;
    char comm[16];
    struct files_struct *files;
    struct seccomp seccomp;
    struct css_set *cgroups;
    struct thread_struct thread;
};

typedef struct {
    __s64 counter;
} atomic_long_t;

typedef struct {
    atomic_long_t a;
} local_t;

typedef struct {
    local_t a;
} local64_t;

enum perf_event_state {
    PERF_EVENT_STATE_ACTIVE = 1
};

struct perf_event_attr {
    __u32 type;
    __u64 config;
};

struct perf_event {
    enum perf_event_state state;
    local64_t count;
    __u64 total_time_enabled;
    __u64 total_time_running;
    struct perf_event_attr attr;
    struct trace_event_call *tp_event;
};

struct tracepoint_func {
    void *func;
};

struct tracepoint {
    struct tracepoint_func *funcs;
};

struct trace_event_call {
    struct tracepoint *tp;
    int perf_refcount;
};

struct bpf_raw_event_map {
    struct tracepoint *tp;
};

struct bpf_raw_tp_link {
    struct bpf_raw_event_map *btp;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

extern const int bpf_prog_active __ksym __weak;

/* bpftool 7.1 to 7.5 cannot link two objects that both mark a function as the kernel's, so only the first
 * does. */
#ifndef KFUNC
#define KFUNC __weak
#endif
extern void bpf_preempt_disable(void) KFUNC;
extern void bpf_preempt_enable(void) KFUNC;
extern void *bpf_rdonly_cast(const void *object, __u32 type) KFUNC;
