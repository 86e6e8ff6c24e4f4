#pragma once

/* A profile's row table is a hash from RowKey to RowSums. */

#include <linux/types.h>

#define COMM_SIZE 16

/* A profile's columns are its sources in its own order. They are summed in groups of six. */
#define GROUP_COLUMNS 6
#define GROUPS_MAX 3
#define COLUMN_CPU_TIME 0
#define COLUMN_WALL_TIME 1

typedef struct Sums {
    __u64 measured;
    __u64 weight;
    __u64 switches; /* weighted, like all below */
    __u64 bytes;    /* for timeslices, the scheduler's own account of the run time */
    __u64 raw[GROUP_COLUMNS];
    __u64 bias[GROUP_COLUMNS];
} Sums;

/* Sums has no room for one more word: it must divide a page, on each CPU. */
typedef struct RowSums {
    Sums sums;
    __u64 runnable; /* net ns, weighted; in the first group */
} RowSums;

/* A result is 0, RESULT_INTERRUPTED, or RESULT_FAILED with an errno in the low bits. */
#define RESULT_ERRNO 0x0fff
#define RESULT_INTERRUPTED 0x1000
#define RESULT_FAILED 0x2000

typedef enum FdType {
    FDTYPE_NONE,
    FDTYPE_BAD,
    FDTYPE_FILE,
    FDTYPE_DIRECTORY,
    FDTYPE_PIPE,
    FDTYPE_CHARDEV,
    FDTYPE_BLOCKDEV,
    FDTYPE_TCP,
    FDTYPE_UDP,
    FDTYPE_UNIX,
    FDTYPE_NETLINK,
    FDTYPE_SOCKET,
    FDTYPE_PROC,
    FDTYPE_SYSFS,
    FDTYPE_ANON,
    FDTYPE_COUNT,
} FdType;

/* What a profile does not record is 0. It has no padding, since it is masked and hashed as words. */
typedef struct RowKey {
    __u64 thread;        /* the probe's own number for the thread, never used twice */
    __u64 process_start; /* distinguishes a reused PID from its last owner */
    __u64 cgroup;
    char comm[COMM_SIZE];
    __u32 tid;
    __u32 pid;
    __u32 op;
    __u16 renames; /* orders the names that a thread has had */
    __u16 site;
    __u16 inside; /* for a kernel region, 1 + the site of the syscall that it ran in */
    __u16 result;
    __u16 cpu;
    __u16 generation; /* of a row with no thread; see record_row() */
    __u8 fdtype;
    __u8 group;
    __u8 missing;  /* the columns of the group that were not valid */
    __u8 flags;    /* the daemon's; 0 in the kernel */
    __u8 is_drawn; /* it holds timeslices, or calls of a weight above 1. Only those are scaled */
    __u8 unused[3];
} RowKey;

static inline __attribute__((always_inline)) void row_key_mask(RowKey *key, const RowKey *mask) {
    typedef __u64 __attribute__((may_alias)) Word;
    for (unsigned i = 0; i < sizeof(RowKey) / sizeof(Word); i++)
        ((Word *)key)[i] &= ((const Word *)mask)[i];
}
