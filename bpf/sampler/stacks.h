#pragma once

/* What the sampler and the programs that follow sleeps share. */

#include "bpf/site.h"

/* The daemon sets its size. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} stack_ring SEC(".maps") __weak;

/* The profiles among these that may see the current thread. */
int stack_profiles(Thread *thread, __u32 profiles);
/* The site of the call that the current thread's saved registers name, or NO_SITE. */
int stack_site(void);
/* Sends the record to each profile, as the thread's. A waker is the current thread. */
int stack_send(StackRecord *record, const Thread *thread, __u32 profiles);

static __always_inline bool is_worker(const struct task_struct *task) {
    return task->flags & (PF_KTHREAD | PF_IO_WORKER);
}

/* Of what bpf_get_stack() returned. */
static __always_inline __u8 frames_in(long bytes) {
    return bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
}
