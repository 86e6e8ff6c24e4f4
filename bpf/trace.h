#pragma once

/* Sending single calls and timeslices to a profile's reader. */

#include "bpf/state.h"

/* Reads the current call's path into `paths`, and sets `has_path` if it could. */
int trace_read_path(MeasuredCall *call, __u32 after_exec);
/* Likewise for what its descriptor refers to, and `has_file`. The path comes first. */
int trace_read_file(MeasuredCall *call);
int trace_forget_path(void);
int trace_sample(const Sample *sample, const Thread *thread, __u64 profile);

/* False when the call has no such argument. */
static __always_inline bool argument_at(const MeasuredCall *call, __s8 position, __u64 *ret) {
    __u64 index = (__u8)position;
    if (OUT_OF_RANGE(index, SYSCALL_ARGUMENTS))
        return false;
    *ret = call->arguments[index];
    return true;
}
