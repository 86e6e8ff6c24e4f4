#pragma once

#include "bpf/state.h"

#define SUMS_WORDS (sizeof(Sums) / sizeof(__u64))

static __always_inline void sums_add(Sums *sums, const Sums *more) {
#pragma unroll
    for (__u32 i = 0; i < SUMS_WORDS; i++)
        ((__u64 *)sums)[i] += ((const __u64 *)more)[i];
}

static __always_inline void sums_add_shared(Sums *sums, const Sums *more) {
#pragma unroll
    for (__u32 i = 0; i < SUMS_WORDS; i++)
        if (((const __u64 *)more)[i] != 0)
            __sync_fetch_and_add(&((__u64 *)sums)[i], ((const __u64 *)more)[i]);
}

/* Adds the sample's Sums to the row that has its key. False when there is no room for that row. */
int record_row(Sample *sample, Thread *thread, __u64 profile);
/* For a sample that found no room. */
int record_rowless(const Sample *sample, __u64 profile);
