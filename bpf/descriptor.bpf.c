/* The file that a descriptor refers to: its kind, and its name. */

#include <linux/magic.h>

#include "bpf/descriptor.h"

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

#define WALK_STEPS_MAX 64

/* Goes up one directory or one mount. Returns false at the end. */
GLOBAL int descriptor_walk(TracedPath *path) {
    if (!can_read_kernel || !path)
        return false;
    const struct dentry *dentry = (const struct dentry *)path->dentry;
    const struct mount *mount = (const struct mount *)path->mount;
    TracedFile *file = &path->record.file;

    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        path->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        path->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
        if (path->mount == (__u64)mount)
            file->flags &= ~FILE_CUT;
        return path->mount != (__u64)mount;
    }
    __u64 end = (__u64)path->record.path_size + file->size;
    if (file->size >= TRACE_FILE_MAX || OUT_OF_RANGE(end, TRACE_PATH_MAX + TRACE_FILE_MAX))
        return false;
    const long size =
        bpf_probe_read_kernel_str(&path->text[end], NAME_SIZE, BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0)
        return false;
    file->size += size;
    path->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
    return path->dentry != (__u64)dentry;
}

GLOBAL int descriptor_name(TracedPath *ret, __u32 fd) {
    if (!can_read_kernel || !ret)
        return 0;
    const struct file *file = descriptor_file(fd);
    if (!file)
        return 0;
    const struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    const bool is_root = BPF_CORE_READ(dentry, d_parent) == dentry;
    const bool is_pseudo = is_root && dentry != BPF_CORE_READ(file, f_path.mnt, mnt_root);
    const bool is_deleted = !is_root && !BPF_CORE_READ(dentry, d_hash.pprev);

    ret->record.file =
        (TracedFile){.inode = BPF_CORE_READ(inode, i_ino),
                     .magic = BPF_CORE_READ(inode, i_sb, s_magic),
                     .is_open = true,
                     .flags = FILE_CUT | (is_pseudo ? FILE_PSEUDO : 0) | (is_deleted ? FILE_DELETED : 0)};
    ret->dentry = (__u64)dentry;
    ret->mount = (__u64)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(((struct mount *)0)->mnt);
#pragma nounroll
    for (__u32 step = 0; step < WALK_STEPS_MAX && descriptor_walk(ret); step++)
        continue;
    return 0;
}
