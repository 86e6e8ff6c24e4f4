#pragma once

/* The layout of the probe's maps. This and formulas.h are all that the probe and the daemon share. */

#include <linux/types.h>

#define CPUS_MAX 8192
#define COMM_SIZE 16

/* ---- Profiles are bits in a mask. ---- */

typedef __u16 ProfileMask;

/* Eight, and one more for the moment in a reload when a profile and its successor both exist. */
#define PROFILE_SLOTS 9
/* The hidden profile through which the daemon measures the bias. */
#define CALIBRATION 9
#define CALIBRATION_BIT (1U << CALIBRATION)

/* ---- Sources are what a window reads: the counters, then the two times. ---- */

#define COUNTERS_MAX 16
#define SOURCE_CPU_TIME 16
#define SOURCE_WALL_TIME 17
#define SOURCES_MAX 18
#define SOURCE_NONE 31 /* never valid */
#define TIME_SOURCES (3U << SOURCE_CPU_TIME)

/* A bias is in 1/256 of a count: that of cache misses is a fraction. */
#define BIAS_SHIFT 8

/* The counters that a measured call reads, and the bias that reading just these gives. */
typedef struct Epoch {
    __u32 counters;
    __u32 calibrated; /* the sources whose bias is known; the others are not valid yet */
    __u64 bias[SOURCES_MAX];
    __u64 switch_bias[SOURCES_MAX];
    __u64
        rare[SOURCES_MAX]; /* whole counts of the bias that most calls do not pay, so percentiles keep them */
} Epoch;

/* Two epochs take turns. A third stays zero, for regions and quanta, which have no bias taken off. */
#define EPOCH_NO_BIAS 2

/* ---- Slots are what is summed: a syscall of one ABI, a region, or the scheduling quanta. ---- */

#define SLOT_NATIVE 0
#define SLOT_COMPAT 512
#define SLOT_X32 1024
#define SLOT_SPARE 1600 /* numbers beyond the tables take these, first come first served */
#define SPARE_SLOTS 63
#define SLOT_OTHER 1663 /* and share this one once they are gone */
#define SYSCALL_SLOTS 1664
#define SLOT_REGION 1664
#define REGIONS_MAX 16
#define SLOT_QUANTUM 1680
#define SLOTS 1696

/* The owner of a spare slot; never 0. `abi` is 0 for native, 1 for 32-bit and 2 for x32. */
#define SPARE_KEY(abi, number) ((((__u64)(abi) + 1) << 32) | (__u32)(number))

enum {
    RULE_BYTES = 1 << 0,
    RULE_FORKS = 1 << 1,
    RULE_EXECS = 1 << 2,
    RULE_SIGRETURNS = 1 << 3,
    RULE_CLOSES = 1 << 4,
};

/* What the probe does with a slot. */
typedef struct Rule {
    ProfileMask watch; /* `profiles`, or all of them for the calls that change who a thread is */
    ProfileMask profiles;
    __u16 periods[CALIBRATION + 1]; /* a profile measures one call in so many */
    __u8 flags;
    __s8 fd_argument;
    __s8 op_argument;
    __s8 path_argument;
    __u32 op_mask;
} Rule;

enum {
    /* The low bits are the Rule's flags. */
    CALL_ENTERED = 1 << 8,
    CALL_MEASURED = 1 << 9,
    CALL_OUTSIDE = 1 << 10, /* no call is under way, so an exit now had no entry */
    CALL_ON_CPU = 1 << 11,  /* in a Thread: the CPU's copy is the true one */
    CALL_LEAD = 1 << 12,    /* with CALL_OUTSIDE: the lead profile is all of the scope, and not special */
};

/* The call that a thread is in. One word, so that a switch never finds it half written. */
typedef __u64 Call;
#define MAKE_CALL(flags, slot, counted) ((Call)(flags) | (Call)(slot) << 16 | (Call)(counted) << 32)
#define CALL_SLOT(call) ((__u16)((call) >> 16))
#define CALL_COUNTED(call) ((ProfileMask)((call) >> 32))
#define CALL_PERIOD_SHIFT 48 /* see LeadSlot */

/* ---- A profile's columns are its sources in its own order, summed in groups of six. ---- */

#define GROUP_COLUMNS 6
#define GROUPS_MAX 3
#define COLUMN_CPU_TIME 0
#define COLUMN_WALL_TIME 1

typedef struct Sums {
    __u64 measured;
    __u64 weight;
    __u64 switches; /* weighted, like all below */
    __u64 bytes;    /* for quanta, the scheduler's own account of the run time */
    __u64 raw[GROUP_COLUMNS];
    __u64 bias[GROUP_COLUMNS];
} Sums;

/* ---- A profile's counts are an array of their own, which the daemon maps. It has one size in all profiles,
 * so the kernel compiles a lookup to a few instructions. ---- */

typedef struct Counts {
    __u64 calls;
    __u64 started; /* calls chosen for measuring */
    __u64 errors;
    __u64 interrupted;
    __u64 denied;
    __u64 lost;    /* started, and then dropped */
    __u64 runtime; /* of all quanta, measured or not */
} Counts;

#define COUNTS_INDEX(cpu, slot) ((cpu)*SLOTS + (slot))

/* ---- A profile has an arena for each group: an array of pages that the daemon maps. It holds, in this
 * order:
 *
 *   ArenaHeader   Shared[slot]   Sums[slot], for what found no row   Histograms[number]
 *   __u64[number][errno bucket]   Sums[cpu][slot]
 *
 * Only the first group's header and errnos are used. Every size is a power of two, so nothing straddles a
 * page. All arenas are of one size too, like the counts. ---- */

#define ARENA_NUMBER(profile, group) ((profile)*GROUPS_MAX + (group))
#define ARENA_PAGE 16384

typedef struct ArenaHeader {
    __u8 touched[SLOTS]; /* spares the daemon reading slots that no CPU has used */
    __u64 histograms_taken;
    __u64 rows_made;
    __u64 sweep_at; /* the value of `rows_made` at which to wake the daemon */
    __u64 table_full;
    __u64 trace_lost;
    __u64 saw_seccomp;
    __u8 unused[2048 - SLOTS - 48];
} ArenaHeader;

typedef struct SlotInfo {
    __u64 histogram;      /* 0 before its first use; then its number + 1 */
    __u64 thinning;       /* the sum of w(w - 1) */
    __u64 rowless_errors; /* weighted */
    __u64 unused;
} SlotInfo;

/* A sum of squares outgrows 64 bits, and a carry could be read half done. So values of three sizes go to
 * three sums: those below 2^16 as they are, those below 2^32 in units of 2^24, the rest in units of 2^48. */
#define SQUARE_SUMS 3
#define SQUARE_SHIFT 24

typedef struct Spread {
    __u64 max;             /* + 1, so that 0 is none */
    __u64 min;             /* inverted, likewise */
    __u64 missing;         /* the weight of the calls in which the column was not valid */
    __u64 rowless_missing; /* the part of that which found no row */
    __s64 lone;            /* its net sum over the calls in which its partner was not valid */
    __u64 squares[SQUARE_SUMS];
} Spread;

/* What all CPUs add to. `info` is that of the first group. */
typedef struct Shared {
    Spread spreads[GROUP_COLUMNS];
    SlotInfo info;
    __u8 unused[96];
} Shared;

/* Values below 16 have a bucket each; above, an octave has 8. The last one, from 2^42, has no end. */
#define HISTOGRAM_BUCKETS 320
/* Later slots share one more, which nobody reads. */
#define HISTOGRAMS_MAX 256

typedef struct Histograms {
    __u64 buckets[GROUP_COLUMNS][HISTOGRAM_BUCKETS];
    __u8 unused[1024];
} Histograms;

/* Where each thing in an arena is, in bytes. */
#define ARENA_ROUND(bytes) (((bytes) + ARENA_PAGE - 1) / ARENA_PAGE * ARENA_PAGE)
#define ARENA_SHARED(slot) (sizeof(ArenaHeader) + (slot) * sizeof(Shared))
#define ARENA_ROWLESS(slot) (ARENA_SHARED(SLOTS) + (slot) * sizeof(Sums))
#define ARENA_HISTOGRAMS(number) (ARENA_ROUND(ARENA_ROWLESS(SLOTS)) + (number) * sizeof(Histograms))
#define ARENA_ERRNO(number, bucket) \
    (ARENA_HISTOGRAMS(HISTOGRAMS_MAX + 1) + ((__u64)(number)*HISTOGRAM_BUCKETS + (bucket)) * sizeof(__u64))
#define ARENA_SUMS(cpu, slot) \
    (ARENA_ROUND(ARENA_ERRNO(HISTOGRAMS_MAX + 1, 0)) + ((__u64)(cpu)*SLOTS + (slot)) * sizeof(Sums))
#define ARENA_SIZE(cpu_limit) ARENA_ROUND(ARENA_SUMS(cpu_limit, 0))

/* ---- Finer rows: a hash from RowKey to Sums. What a profile does not record is 0. ---- */

enum {
    RECORD_THREAD = 1 << 0, /* and its process */
    RECORD_COMM = 1 << 1,
    RECORD_CGROUP = 1 << 2,
    RECORD_CPU = 1 << 3,
    RECORD_RESULT = 1 << 4,
    RECORD_OP = 1 << 5,
    RECORD_FDTYPE = 1 << 6,
    RECORD_REGION_CALL = 1 << 7, /* in every row that a region has */
};

/* A result is 0, an errno, or one of these. */
#define RESULT_INTERRUPTED 4096
#define RESULT_FAILED 4097 /* with an errno that the profile does not record */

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

typedef struct RowKey {
    __u64 thread;        /* the probe's own number for the thread, never used twice */
    __u64 process_start; /* tells a reused PID from its last owner */
    __u64 cgroup;
    char comm[COMM_SIZE];
    __u32 tid;
    __u32 pid;
    __u32 op;      /* for a kernel region, 1 + the slot of the syscall that it ran in */
    __u16 renames; /* orders the names that a thread has had */
    __u16 slot;
    __u16 result;
    __u16 cpu;
    __u8 fdtype;
    __u8 group;
    __u8 missing; /* the columns of the group that were not valid */
    __u8 kind;    /* the daemon's; 0 in the kernel */
} RowKey;

/* ---- Scope: a hash of the processes, threads and cgroups that profiles name. ---- */

typedef enum TargetKind {
    TARGET_PROCESS,
    TARGET_THREAD,
    TARGET_CGROUP,
} TargetKind;

typedef struct Target {
    __u64 id;
    __u32 profile;
    __u32 kind;
} Target;

#define COMMS_MAX 16

typedef enum TraceMode {
    TRACE_OFF,
    TRACE_CALLS,
    TRACE_QUANTA,
} TraceMode;

typedef struct ProfileConfig {
    __u32 columns;
    __u8 sources[SOURCES_MAX];  /* of each column */
    __u8 partners[SOURCES_MAX]; /* the source that each column makes a ratio with, or its own */
    __u32 records;
    __u32 trace;
    __u32 serial;        /* tells it from earlier users of its bit */
    __u32 pid_namespace; /* 0 is the initial one */
    __u64 start_ns;
    __u32 uid;
    __u32 gid;
    __u32 thins;
    __u32 over_columns; /* trace only calls that pass `over` in one of these; 0 traces all */
    __u32 n_comms;
    __s64 over[SOURCES_MAX];
    __u64 comms[COMMS_MAX][2];
} __attribute__((aligned(64))) ProfileConfig;

typedef struct RegionConfig {
    __u32 profile;
    __u32 serial; /* the profile's; 0 while the region is free */
    __u32 is_function;
    __u32 is_kernel;
} RegionConfig;

/* Generations are odd, so never the 0 of a new thread. */
#define GENERATION_FIRST 1
#define GENERATION_STEP 2

/* Written by the daemon, which then raises `generation`. The probe raises it when a thread changes cgroup.
 * Both raise it in each CpuHead first: these are then never behind, and cannot match a stale copy. */
typedef struct Config {
    __u32 generation;
    __u32 serial; /* that of the newest profile */
    ProfileMask active;
    ProfileMask by_lineage;
    ProfileMask by_cgroup;
    ProfileMask by_comm;
    ProfileMask from_exec;
    ProfileMask restricted;
    ProfileMask controlled; /* Measure=auto */
    ProfileMask wants_fdtype;
    ProfileMask wants_calls_traced;
    ProfileMask special; /* profiles that need a closer look at each call */
    __u32 lead;          /* the one profile, as a mask, whose calls are counted in CpuTail */
    __u32 epoch;
    __u32 calibration_epoch;
    __u32 calibrator; /* the daemon's thread, in `daemon_namespace` */
    __u32 daemon_namespace;
    __u32 seeding;       /* the profile that the task iterator works for */
    __u32 control_round; /* a CPU that measures `burst` times in one round wakes the daemon */
    __u32 burst;
    __u32 listing;     /* the PID namespace whose numbers the task list gives */
    __u32 listing_own; /* and the one whose numbers it gives beside them */
    Epoch epochs[EPOCH_NO_BIAS + 1];
    ProfileMask cpu_profiles[CPUS_MAX]; /* a switch reads these two and the above, which so share a page */
    Rule rules[SLOTS] __attribute__((aligned(64)));
    ProfileConfig profiles[PROFILE_SLOTS];
    RegionConfig regions[REGIONS_MAX];
    __u64 spares[SPARE_SLOTS];
} __attribute__((aligned(64))) Config;

/* Written by the probe. */
typedef struct Tally {
    __u64 threads;
    __u64 no_storage;     /* calls of threads that could not be given any state */
    __u64 bookkeeping_ns; /* over a sample of the measured calls */
    __u64 bookkeeping_calls;
    /* The last window of the hidden profile. */
    __u64 calibration_count;
    __u64 calibration_raw[SOURCES_MAX];
    __u32 calibration_valid;
    __u32 calibration_switches;
} __attribute__((aligned(64))) Tally;

/* ---- Each CPU's state is an entry of an array that the daemon maps: a CpuHead at its start, a CpuTail
 * further on, and the probe's own around them. Under real load a call's cost is its misses in the caches and
 * the TLB, so all that the usual call needs is in two lines of the entry. ---- */

#define CPU_STATE_SIZE 20480
#define CPU_TAIL_OFFSET 2048
#define LEAD_SLOTS 483

/* Constants in the three hot programs, which the daemon replaces before it loads them: with the address of
 * the states, and with the mask of a CPU's number. libbpf 1.1 cannot size a global array at run time. */
#define BLANK_CPU_STATES 0x5eedc0de
#define BLANK_CPU_MASK 0x5eedca11

/* A slot of the lead profile on one CPU. */
typedef struct LeadSlot {
    /* The daemon's copy of the Rule: the Call that an entry starts, with the period above it. The period is 0
     * for a call that the profile leaves out. */
    Call call;
    /* To be added to the profile's Counts. */
    __u64 calls;
    __u64 errors;
    __u64 started;
} LeadSlot;

/* The context switches, and the time that the probe took over a sample of them. */
typedef struct Switches {
    __u64 count;
    __u64 timed;
    __u64 timed_ns;
} Switches;

typedef struct CpuHead {
    Switches switches;
    __u64 quanta; /* these two are to be added to the lead profile's Counts */
    __u64 runtime;
    __u32 running; /* the profiles that have a quantum under way here */
    __u32 unused[5];
    __u64 calls;      /* in scope or not */
    __u32 generation; /* that of the Config, which it spares the usual call */
} CpuHead;

typedef struct CpuTail {
    __u64 events[COUNTERS_MAX]; /* the address of a counter that is read in place, or 0 */
    LeadSlot lead[LEAD_SLOTS];
} CpuTail;

/* ---- Messages to the daemon. ---- */

/* One line of the task list. */
typedef struct TaskEntry {
    __u64 thread; /* as in a RowKey; 0 when it has none yet */
    __u64 process_start;
    __u32 tid; /* 0 when it cannot be seen from that namespace */
    __u32 pid;
    __u32 own_tid;
    __u32 own_pid;
} TaskEntry;

typedef enum BellKind {
    BELL_BURST,
    BELL_SWEEP,  /* `id` is a profile */
    BELL_CGROUP, /* `id` is a cgroup that has a new child */
} BellKind;

typedef struct Bell {
    __u64 kind;
    __u64 id;
} Bell;

typedef enum Ending {
    ENDED_RETURNED,
    ENDED_BLOCKED,
    ENDED_PREEMPTED,
    ENDED_EXITED,
    ENDED_CUT, /* a quantum that goes on in the next record from its CPU */
} Ending;

#define SYSCALL_ARGUMENTS 6
#define TRACE_PATH_MAX 4096

typedef struct TraceRecord {
    __u64 time;
    __s64 returned;
    __u64 arguments[SYSCALL_ARGUMENTS];
    __s64 net[SOURCES_MAX]; /* by column, in the units of a bias */
    char comm[COMM_SIZE];
    __u32 valid; /* columns */
    __u32 switches;
    __u32 tid;
    __u32 pid;
    __u16 slot;
    __u16 result;
    __u16 cpu;
    __u16 weight;
    __u32 ending;
    __u32 path_size; /* with its NUL; that many bytes follow the record */
} TraceRecord;
