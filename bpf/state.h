#pragma once

/* What the probe keeps for each thread, CPU and pass through a region.
 *
 * A thread's state is in a hash. A lookup there costs more than all the rest of an unmeasured call, so what a
 * call needs is copied to the CPU when the thread is switched in, and back when it leaves, like registers.
 *
 * A program may interrupt another: a kernel region fires in task, softirq or hardirq context, and the daemon
 * cuts a timeslice by an IPI. So each has scratch space, a Reading and a Sample, that no other can reach:
 *
 *   a syscall     its CPU's `now` and `sample`. The program is never preempted while it uses them.
 *   a timeslice   its CPU's `timeslice_now` and `ended`. The IPI backs off while the CPU is `busy`.
 *   a pass        its own, since a uprobe's program can be preempted. One region's programs never nest. */

#include "bpf/arch.h"
#include "bpf/shared/cpu.h"
#include "bpf/shared/messages.h"
#include "bpf/shared/stats.h"

#ifndef likely /* libbpf has them from 1.6 */
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif
#define READ_ONCE(value) (*(const volatile __typeof__(value) *)&(value))
#define WRITE_ONCE(place, value) (*(volatile __typeof__(place) *)&(place) = (value))

/* The verifier checks a global function once, whatever calls it. With loop bodies inlined, 8 profiles by
 * 16 counters exceed its limit. The price is a NULL check on every pointer argument. */
#define GLOBAL __attribute__((noinline))
/* A function saves every register that any of its paths uses, so the usual path keeps the others out of line.
 */
#define OUT_OF_LINE static __attribute__((noinline))

/* True when `index` is out of range. The compiler may check one copy of a value and use another, which old
 * verifiers cannot follow, so the copy that is used gets a check of its own. Where that is needless, the
 * verifier removes it. */
#define OUT_OF_RANGE(index, count)                                              \
    ((index) >= (count) || ({                                                   \
         asm volatile("if %0 < %1 goto +1; %0 = 0" : "+r"(index) : "i"(count)); \
         false;                                                                 \
     }))

#define FOR_EACH_BIT(index, mask, count)                                                \
    _Pragma("nounroll") for (__u32 index = 0; (index) < (count) && ((mask) >> (index)); \
                             (index)++) if (((mask) >> (index)) & 1)

typedef struct Reading {
    __u64 values[COUNTERS_MAX]; /* a failed read leaves a negative errno */
    __u64 clock;
    __u64 counters; /* those that were read */
    __u64 waited;   /* the time that they have been off the PMU, summed, with CpuTail.closings; and on it */
    __u64 running;
    struct bpf_perf_event_value last;
} Reading;

/* The probes of regions that have fallen into a window. */
typedef struct Charges {
    __u32 any; /* without this the counts are stale */
    __u32 counts[CHARGE_KINDS];
} Charges;

/* A stretch of one thread's work. `at` is the reading at its start, moved on by what the CPUs counted
 * while the thread was away. */
typedef struct Window {
    Reading at;
    __u64 began_ns;
    __u64 run_delay; /* the scheduler's sum of the thread's waits for a CPU, at the first switch */
    __u32 switches;
    __u16 valid;
    __u8 away;
    __u8 has_blocked;
    __u8 gave_way; /* a counter was off the PMU before the last switch */
    __u8 loss;     /* a LossCause */
    Charges charges;
} Window;

/* The profiles that measure something, and its weight in each: the number of calls that it stands for. */
typedef struct Choice {
    __u16 weights[CALIBRATION + 1];
    __u32 profiles;
} Choice;

/* A call, pass or timeslice between site_begin() and site_end(). */
typedef struct Measurement {
    Choice choice;
    __u32 serial; /* the newest profile when it began */
    __u32 site;
    Window window;
} Measurement;

/* The ticks of the sampler's timer inside a call; see tail.h. */
typedef struct Ticks {
    __u64 sum_ns;  /* of their periods */
    __u64 last_ns; /* the window's CPU time at the last */
    __u32 period_ns;
    __u32 count;
} Ticks;

/* A measurement that has ended, on its way into the sums. */
typedef struct Sample {
    __u64 raw[SOURCES_MAX];
    Choice choice;
    __u64 began_ns;
    __s64 returned;
    __u64 bytes;
    __s64 runnable; /* ns; the scheduler's figure, until record_sample() nets it */
    __u32 valid;    /* sources */
    __u32 switches;
    Charges charges;
    __u8 kind;
    __u8 bias;
    __u8 epoch;
    __u8 cpu_class;
    __u8 ending;
    __u32 timer_period_ns;
    __u8 is_offered; /* see tail.h. Only then are the next two set */
    __u8 has_exact_bytes;
    Ticks ticks;
    RowKey facts; /* all that a profile could record of it, but for who made it */
    /* For one profile. */
    __u32 drawn;  /* the period at which it was drawn, or 0 */
    __u32 weight; /* the calls that it stands for */
    __u64 share;  /* if it was offered: how many times its cost it stands for */
    __u32 tail_ticks;
    /* For one group of one profile's columns. */
    __u32 histogram;
    __u32 places;
    RowKey key;
    RowSums row;
    __u64 column_raw[GROUP_COLUMNS];
    __u64 singles[GROUP_COLUMNS]; /* net and no less than 0, as percentiles take them */
} Sample;

/* With none of these, there is nothing to do at an exit that succeeds. */
#define CALL_HAS_WORK (CALL_MEASURED | CALL_OUTSIDE | TRAIT_EXECS)
#define CALL_COUNTED_BITS ((Call)0xffff << 32)

typedef struct MeasuredCall {
    __u64 arguments[SYSCALL_ARGUMENTS];
    __u8 fdtype; /* of a descriptor that the call closes */
    __u8 has_path;
    __u8 has_file; /* with either, it has an entry in `paths` */
    Ticks ticks;
    Measurement measurement;
} MeasuredCall;

/* What the probes of regions have cost a thread so far. A pass takes the difference, so that a trap costs the
 * same however many are open. */
typedef struct Trapped {
    __u64 skipped[COUNTERS_MAX];
    __u64 skipped_ns;
    __u32 counts[CHARGE_KINDS];
} Trapped;

typedef struct Thread {
    Call call;
    __u32 generation;
    __u32 call_serial; /* ProbeConfig.serial when `call` was saved */
    ProfileMask call_scope;
    ProfileMask scope;
    ProfileMask lineage; /* profiles that name it or an ancestor */
    ProfileMask armed;   /* the same, once it calls execve */
    ProfileMask barred;  /* restricted profiles that it has left */
    __u16 renames;
    __u32 open_regions;
    __u32 known_regions; /* those that it has a Pass for */
    __u32 serial;        /* the newest profile that `lineage` accounts for */
    __u32 enrolled;      /* 1 + what `writers` has for it, or 0 */
    __u64 task;
    __u64 id;
    __u64 process_start;
    __u64 cgroup;
    __u64 comm[2];
    __u32 tids[PROFILE_BITS]; /* in each profile's namespace */
    __u32 pids[PROFILE_BITS];
    __u32 seeds[PROFILE_BITS]; /* the serial of a profile in whose lineage pmusys_seed() found it */
    MeasuredCall measured;     /* if `call` is measured */
    Trapped trapped;
} Thread;

typedef struct Timeslice {
    __u64 task;
    __u64 runtime;
    __u64 ended_task; /* whose sample waits in the CPU's `ended`, or 0 */
    __u32 ended_serial;
    Measurement measurement;
} Timeslice;

typedef struct CpuBudget {
    __u32 round;
    __u32 windows; /* not yet in the shared count */
    __u32 large;
    __u8 is_throttled;
    __u8 has_notified;
} CpuBudget;

typedef struct Cpu {
    CpuHead head;
    __u64 task;
    Call call;
    __u64 random;
    __u32 generation;
    __u32 id;
    ProfileMask scope;
    ProfileMask checked; /* the part of `scope` that looks at the thread anew at each call */
    __u16 outside;       /* what `call` is between calls; 0 for a thread that is in no profile */
    __u8 tracked;        /* whether there is anything to copy back */
    __u16 counters;
    __u8 epoch;
    __u8 busy;
    __u32 serial;
    __u16 recorded;
    __u16 misses;
    __u8 is_entering; /* so the timer leaves `measured` alone */
    CpuBudget budget;
    __u64 switch_began_ns; /* of one that is being timed */
    Timeslice timeslice;
    MeasuredCall measured;
    Reading now;
    Sample sample;
    Reading timeslice_now;
    CpuTail tail __attribute__((aligned(CPU_TAIL_OFFSET)));
    Sample ended;
    TraceRecord records[SITE_KINDS];
    __u8 throttled[512] __attribute__((aligned(8))); /* windows past the limit, by site */
} Cpu;

/* The offsetof() of some versions of libbpf is no constant. */
_Static_assert(__builtin_offsetof(Cpu, head.calls) == 64 && __builtin_offsetof(Cpu, serial) <= 128,
               "the words of an unmeasured call are in one line, at offsets that x86-64 encodes in a byte");
_Static_assert(__builtin_offsetof(Cpu, tail) == CPU_TAIL_OFFSET, "the daemon finds the tail");
_Static_assert(sizeof(Cpu) <= CPU_STATE_SIZE, "a CPU's state fits its entry");

typedef struct PassKey {
    __u64 task;
    __u64 region;
} PassKey;

/* The outermost begin of a pass that has not ended. */
typedef struct Opening {
    __u64 frame; /* see OpeningKey */
    __u64 stack; /* these two as in a Spot */
    __u64 address;
    __u64 began_ns;
    __u32 serial;
    __u32 depth;
} Opening;

/* One thread's window for one region. */
typedef struct Pass {
    Measurement measurement;
    Opening opening;    /* for user code, a copy of that in `openings` */
    __u64 innermost;    /* the stack at its last probe */
    __u64 cpu_switches; /* these two at `now` */
    __u32 cpu;
    __u32 inside;
    __u8 trap;
    __u8 is_goroutine;
    Reading now;
    Reading recorded;
    Trapped trapped; /* the thread's, at the begin */
    Sample sample;
} Pass;

#define NAME_SIZE 256

/* The record of a traced call is put together in front of its path and its descriptor's names. */
typedef struct TracedPath {
    TraceRecord record;
    char text[TRACE_PATH_MAX + TRACE_FILE_MAX + NAME_SIZE];
    __u64 dentry; /* how far the walk to the root has come */
    __u64 mount;
} TracedPath;

/* A call that is asleep. */
typedef struct Sleep {
    __u64 began_ns;
    __u64 switches; /* the thread's voluntary ones, with this */
    __u32 serial;
    __u32 profiles;
    StackRecord record;
} Sleep;
