#pragma once

/* What a call's arguments say: its operation, and the kind of file that it works on. */

#include <linux/magic.h>

#include "bpf/maps.h"

enum {
    MODE_TYPE = 0170000,
    MODE_PIPE = 0010000,
    MODE_CHARDEV = 0020000,
    MODE_DIRECTORY = 0040000,
    MODE_BLOCKDEV = 0060000,
    MODE_FILE = 0100000,
    MODE_SOCKET = 0140000,
};

enum {
    FAMILY_UNIX = 1,
    FAMILY_INET = 2,
    FAMILY_INET6 = 10,
    FAMILY_NETLINK = 16
};
enum {
    PROTOCOL_TCP = 6,
    PROTOCOL_UDP = 17,
    PROTOCOL_MPTCP = 262
};

static __always_inline FdType socket_type(const struct file *file) {
    const struct socket *socket = BPF_CORE_READ(file, private_data);
    const struct sock *sock = BPF_CORE_READ(socket, sk);
    const __u32 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (family == FAMILY_UNIX)
        return FDTYPE_UNIX;
    if (family == FAMILY_NETLINK)
        return FDTYPE_NETLINK;
    if (family == FAMILY_INET || family == FAMILY_INET6) {
        const __u32 protocol = BPF_CORE_READ(sock, sk_protocol);
        if (protocol == PROTOCOL_TCP || protocol == PROTOCOL_MPTCP)
            return FDTYPE_TCP;
        if (protocol == PROTOCOL_UDP)
            return FDTYPE_UDP;
    }
    return FDTYPE_SOCKET;
}

/* Needs `can_read_kernel`: the table is an array of pointers, which no direct read can index. */
static __always_inline const struct file *descriptor_file(__u32 fd) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct fdtable *table = task->files->fdt;
    const struct file *file = NULL;
    if (fd < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(struct file *), BPF_CORE_READ(table, fd) + fd);
    return file;
}

GLOBAL int descriptor_type(__u32 fd) {
    if (!can_read_kernel || (__s32)fd < 0)
        return FDTYPE_NONE;
    const struct file *file = descriptor_file(fd);
    if (!file)
        return FDTYPE_BAD;

    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    const __u32 mode = BPF_CORE_READ(inode, i_mode) & MODE_TYPE;
    if (mode == MODE_SOCKET)
        return socket_type(file);
    if (mode == MODE_PIPE)
        return FDTYPE_PIPE;
    if (mode == MODE_CHARDEV)
        return FDTYPE_CHARDEV;
    if (mode == MODE_BLOCKDEV)
        return FDTYPE_BLOCKDEV;
    if (mode == MODE_DIRECTORY)
        return FDTYPE_DIRECTORY;

    const __u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
    if (magic == PROC_SUPER_MAGIC)
        return FDTYPE_PROC;
    if (magic == SYSFS_MAGIC)
        return FDTYPE_SYSFS;
    return mode == MODE_FILE && magic != ANON_INODE_FS_MAGIC ? FDTYPE_FILE : FDTYPE_ANON;
}

/* False when the call has no such argument. */
static __always_inline bool argument_at(const Measurement *measurement, __s8 position, __u64 *ret) {
    __u64 index = (__u8)position;
    if (OUT_OF_RANGE(index, SYSCALL_ARGUMENTS))
        return false;
    *ret = measurement->arguments[index];
    return true;
}

static __always_inline FdType call_fdtype(const Measurement *measurement, const Rule *rule) {
    __u64 fd = 0;
    return argument_at(measurement, rule->fd_argument, &fd) ? descriptor_type(fd) : FDTYPE_NONE;
}

static __always_inline __u32 call_op(const Measurement *measurement, const Rule *rule) {
    __u64 op = 0;
    return argument_at(measurement, rule->op_argument, &op) ? op & rule->op_mask : 0;
}
