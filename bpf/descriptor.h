#pragma once

#include "bpf/maps.h"

/* Needs `can_read_kernel`: the table is an array of pointers, which no direct read can index. */
static __always_inline const struct file *descriptor_file(__u32 fd) {
    const struct task_struct *task = untrusted(bpf_get_current_task_btf());
    const struct files_struct *files = task->files;
    if (!files)
        return NULL;
    const struct fdtable *table = files->fdt;
    const struct file *file = NULL;
    if (fd < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(struct file *), BPF_CORE_READ(table, fd) + fd);
    return file;
}

/* Returns the kind of file behind one of the current thread's descriptors. */
int descriptor_type(__u32 fd);
/* Fills in `record.file`, and adds the names after the path. */
int descriptor_name(TracedPath *ret, __u32 fd);
