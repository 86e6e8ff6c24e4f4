#pragma once

/* The probe's settings, which the daemon writes. */

#include <linux/types.h>

#include "bpf/shared/budget.h"
#include "bpf/shared/regions.h"
#include "bpf/shared/row.h"

#define CPUS_MAX 8192

/* ---- Profiles are bits in a mask. ---- */

typedef __u16 ProfileMask;

/* Eight, and one more for the moment in a reload when a profile and its successor both exist. */
#define PROFILE_BITS 9
/* The hidden profile through which the daemon measures the bias. */
#define CALIBRATION 9
#define CALIBRATION_BIT (1U << CALIBRATION)

/* ---- Sources are what the probe reads at both ends of a window: the counters, then the two times. ---- */

#define COUNTERS_MAX 16
#define SOURCE_CPU_TIME 16
#define SOURCE_WALL_TIME 17
#define SOURCES_MAX 18
#define SOURCE_NONE 31 /* never valid */
#define TIME_SOURCES (3U << SOURCE_CPU_TIME)

/* The time off the CPU is wall time minus CPU time. The probe sums only its runnable part, so these two
 * columns exist in traces and reports alone. */
#define COLUMN_BLOCKED_TIME 18
#define COLUMN_RUNNABLE_TIME 19
#define COLUMNS_MAX 20

/* A bias is in 1/256 of a count, because that of cache misses is a fraction. */
#define BIAS_SHIFT 8

/* What the probe's own code adds to a window, by source. */
typedef struct BiasTable {
    __u64 window[SOURCES_MAX];
    __u64 each_switch[SOURCES_MAX];
    __u64 rare[SOURCES_MAX]; /* whole counts of `window` that most calls do not pay; percentiles keep them */
} BiasTable;

typedef enum BiasKind {
    BIAS_NONE, /* its table stays zero */
    BIAS_SYSCALL,
    BIAS_TRAP, /* a pass, plus the TrapKind of its begin */
    BIAS_KINDS = BIAS_TRAP + TRAP_KINDS,
} BiasKind;

/* The bias depends on the kind of core, and on which counters count there: a read that fails is shorter. */
#define CPU_CLASSES 8

typedef struct ClassBias {
    __u32 counting;
    __u32 calibrated; /* the sources whose bias is known; the others are not valid yet */
    BiasTable tables[BIAS_KINDS];
    __u64 charges[SOURCES_MAX][CHARGE_KINDS];
} ClassBias;

/* The bias that reading one set of counters gives. */
typedef struct Epoch {
    __u32 dependent; /* those that count the probe's own work, and so its reading of the others */
    ClassBias classes[CPU_CLASSES];
} Epoch;

/* ---- A site is something that is counted and measured: a syscall of one ABI, a region, or the timeslices.
 * ---- */

typedef enum SiteKind {
    SITE_SYSCALL,
    SITE_REGION,
    SITE_TIMESLICE,
    SITE_KINDS,
} SiteKind;

/* The numbering. Only the code that finds a site's number needs it; all else asks the descriptor. */
#define FIRST_NATIVE_SITE 0
#define FIRST_COMPAT_SITE 512
#define FIRST_X32_SITE 1024
#define FIRST_SPARE_SITE 1600 /* syscall numbers beyond the tables take these, first come first served */
#define SPARE_SITES 63        /* and share the next one once they are gone */
#define FIRST_REGION_SITE 1664
#define TIMESLICE_SITE (FIRST_REGION_SITE + REGIONS_MAX)
#define SITES 1696

/* The owner of a spare site; never 0. `abi` is 0 for native, 1 for 32-bit and 2 for x32. */
#define SPARE_OWNER(abi, number) ((((__u64)(abi) + 1) << 32) | (__u32)(number))

/* See SyscallTraits. */
enum {
    TRAIT_BYTES = 1 << 0,
    TRAIT_FORKS = 1 << 1,
    TRAIT_EXECS = 1 << 2,
    TRAIT_SIGRETURNS = 1 << 3,
    TRAIT_CLOSES = 1 << 4,
    TRAIT_PATH = 1 << 5,
    TRAIT_SIZE_SECOND = 1 << 6, /* that argument is a number of bytes */
    TRAIT_SIZE_THIRD = 1 << 7,
    TRAIT_SIZE = TRAIT_SIZE_SECOND | TRAIT_SIZE_THIRD,
};

typedef struct Site {
    ProfileMask watch; /* `profiles`, or all of them for execve, which changes who a thread is */
    ProfileMask profiles;
    __u16 periods[CALIBRATION + 1]; /* a profile measures one in so many */
    __u8 kind;
    __u8 bias;
    /* The rest is for syscalls. */
    __u8 traits;
    __s8 fd_argument;
    __s8 op_argument;
    __s8 path_argument;
    __u32 op_mask;
} Site;

/* ---- Scope: a hash of the processes, threads and cgroups that profiles name. ---- */

typedef enum TargetKind {
    TARGET_PROCESS,
    TARGET_THREAD,
    TARGET_CGROUP,
} TargetKind;

typedef struct ScopeTarget {
    __u64 id;
    __u32 profile;
    __u32 kind;
} ScopeTarget;

#define COMMS_MAX 16

typedef struct ProfileConfig {
    __u32 columns;
    __u8 sources[SOURCES_MAX];  /* of each column */
    __u8 partners[SOURCES_MAX]; /* the source that each column makes a ratio with, or its own */
    __u8 has_rows;
    __u8 traced_kinds;    /* a bit for each SiteKind */
    __u16 row_generation; /* see record_row() */
    RowKey key_mask;      /* the bits of a key that it records */
    __u32 serial;         /* distinguishes it from earlier users of its bit */
    __u32 pid_namespace;  /* 0 is the initial one */
    __u64 start_ns;
    __u32 uid;
    __u32 gid;
    __u32 over_columns; /* trace only what passes `over` in one of these; 0 traces all */
    __u32 n_comms;
    __s64 over[COLUMNS_MAX];
    __u64 comms[COMMS_MAX][2];
} __attribute__((aligned(64))) ProfileConfig;

/* Generations are odd, so never the 0 of a new thread. */
#define GENERATION_FIRST 1
#define GENERATION_STEP 2

/* After a change the daemon raises `generation`, and so does the probe when a thread changes cgroup. Both
 * raise it in each CpuHead first: those are then never behind, and cannot match a stale copy. */
typedef struct ProbeConfig {
    __u32 generation;
    __u32 serial; /* that of the newest profile */
    ProfileMask active;
    ProfileMask by_lineage;
    ProfileMask by_cgroup;
    ProfileMask by_comm;
    ProfileMask from_exec;
    ProfileMask restricted;
    ProfileMask sampled;    /* Measure=auto or N */
    ProfileMask budgeted;   /* Measure=auto */
    ProfileMask timer_only; /* Measure=none */
    ProfileMask reads_descriptors;
    ProfileMask traces_calls;
    ProfileMask takes_timer;
    ProfileMask takes_sleeps;
    ProfileMask checks_each_call; /* by_comm, restricted, and the calibration */
    __u32 primary;                /* a mask of one profile; see primary.h */
    __u32 epoch;
    __u32 calibration_epoch;
    __u32 calibrator; /* the daemon's thread, in `daemon_namespace` */
    __u32 daemon_namespace;
    BudgetLimits limits;
    __u16 epoch_counters[2];
    __u16 epoch_misses[2];              /* those of them that count misses */
    ProfileMask cpu_profiles[CPUS_MAX]; /* a switch reads this and the above, which so share a page */
    Epoch epochs[2];                    /* they take turns */
    Site sites[SITES] __attribute__((aligned(64)));
    ProfileConfig profiles[PROFILE_BITS];
    RegionConfig regions[REGIONS_MAX];
    __u64 spares[SPARE_SITES];
} __attribute__((aligned(64))) ProbeConfig;
