#pragma once

/* What the daemon asks of the probe, and what the probe sends it through rings and iterators. */

#include "bpf/shared/config.h"

typedef enum Operation {
    OPERATION_ADD_TARGET,
    OPERATION_REMOVE_TARGET,
    OPERATION_READ_ROWS, /* fills in `count` entries whose keys are set */
    OPERATION_TAKE_ROW,  /* fills in the first entry, and deletes its row */
} Operation;

typedef struct RowEntry {
    RowKey key;
    RowSums sums;
    __u32 thread_lives;
    __u32 has_writer; /* its thread still has the name in its key, and so may add to it */
} RowEntry;

#define ENTRIES_AT_ONCE 128

/* The arguments of the programs that the daemon runs itself, one at a time. */
typedef struct ProbeRequest {
    __u32 profile;
    __u32 own_namespace; /* the two PID namespaces of a task list */
    __u32 other_namespace;
    __u32 count;
    ScopeTarget target;
    RowEntry entries[ENTRIES_AT_ONCE];
} ProbeRequest;

typedef struct TaskEntry {
    __u64 thread; /* as in a RowKey; 0 when it has none yet */
    __u64 process_start;
    __u32 tid; /* 0 when it cannot be seen from that namespace */
    __u32 pid;
    __u32 own_tid;
    __u32 own_pid;
} TaskEntry;

typedef enum Notification {
    NOTIFY_BURST, /* more was measured than was planned */
    NOTIFY_SWEEP, /* a row table is filling */
} Notification;

typedef struct CgroupEvent {
    __u64 id;
    __u64 parent; /* 0 when the cgroup was removed */
    char name[256];
} CgroupEvent;

typedef enum Ending {
    ENDED_RETURNED,
    ENDED_BLOCKED,
    ENDED_PREEMPTED,
    ENDED_EXITED,
    ENDED_CUT, /* a timeslice that goes on in the next record from its CPU */
} Ending;

#define SYSCALL_ARGUMENTS 6
#define TRACE_PATH_MAX 4096

#define TRACE_FILE_MAX 1024

/* What the descriptor of a traced call refers to. Its names follow the record and the path, each with a NUL,
 * from the file up to the root. */
typedef struct TracedFile {
    __u64 inode;
    __u32 magic;  /* of its file system */
    __u16 size;   /* of the names */
    __u8 is_open; /* without this, the rest is nothing */
    __u8 flags;
} TracedFile;

enum {
    FILE_DELETED = 1 << 0,
    FILE_PSEUDO = 1 << 1, /* it is in no directory, like a pipe */
    FILE_CUT = 1 << 2,    /* the names stop short of the root */
};

typedef struct TraceRecord {
    __u64 time;
    __s64 returned;
    __u64 arguments[SYSCALL_ARGUMENTS];
    __s64 net[COLUMNS_MAX]; /* by column, in the units of a bias */
    TracedFile file;
    char comm[COMM_SIZE];
    __u32 valid; /* columns */
    __u32 switches;
    __u32 tid;
    __u32 pid;
    __u16 site;
    __u16 result;
    __u16 cpu;
    __u16 weight;
    __u32 ending;
    __u32 path_size; /* with its NUL; that many bytes follow the record */
} TraceRecord;
