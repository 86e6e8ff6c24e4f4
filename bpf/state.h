#pragma once

/* What the probe keeps for each thread and each CPU.
 *
 * State belongs to the thread, in task storage. A lookup there costs more than all the rest of an
 * unmeasured call, so what a call needs is copied to the CPU when the thread is
 * switched in and copied back when it leaves, like registers. That also makes them safe where the syscall
 * programs can be preempted: whenever a thread runs, the copy is its own. */

#include "bpf/arch.h"
#include "bpf/formulas.h"

#ifndef likely /* libbpf has them from 1.6 */
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define READ_ONCE(value) (*(const volatile __typeof__(value) *)&(value))
#define WRITE_ONCE(place, value) (*(volatile __typeof__(place) *)&(place) = (value))

/* The verifier checks a global function once, whatever calls it. With loop bodies inlined, 8 profiles by
 * 16 counters exceed its limit. The price is a NULL check on every pointer argument. Calls may go
 * no more than 8 deep. */
#define GLOBAL __attribute__((noinline))
/* A function saves every register that any of its paths uses, so the usual path keeps the others apart. */
#define APART static __attribute__((noinline))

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
} Reading;

/* A stretch of one thread's work. `at` is the reading at its start, moved on by what the CPUs counted
 * while the thread was away. */
typedef struct Window {
    Reading at;
    __u64 began_ns;
    __u32 switches;
    __u16 valid;
    __u8 away;
    __u8 broken; /* a switch went unseen */
} Window;

/* With none of these, there is nothing to do at an exit that succeeds. */
#define CALL_HAS_WORK (CALL_MEASURED | CALL_OUTSIDE | RULE_EXECS)
#define CALL_COUNTED_BITS ((Call)0xffff << 32)

/* The profiles that measure a call or a quantum, and what it weighs in each. */
typedef struct Choice {
    __u16 weights[CALIBRATION + 1];
    __u32 profiles;
} Choice;

/* A measured call that is under way. */
typedef struct Measurement {
    Choice choice;
    __u16 slot;
    __u16 fdtype;
    __u64 arguments[SYSCALL_ARGUMENTS];
    Window window;
} Measurement;

/* A task whose numbers are being looked up: the way to hand one to a global function. */
typedef struct Subject {
    __u64 thread_pid; /* the address of a struct pid */
    __u64 start_ns;
    __u32 id; /* in the initial namespace */
    __u32 kind;
} Subject;

typedef struct Thread {
    Call call;
    __u32 generation;
    __u32 call_serial; /* Config.serial when `call` was saved */
    ProfileMask call_scope;
    ProfileMask scope;
    ProfileMask lineage; /* profiles that name it or an ancestor */
    ProfileMask armed;   /* the same, once it calls execve */
    ProfileMask barred;  /* restricted profiles that it has left */
    __u16 regions;       /* that are open */
    __u16 renames;
    __u16 has_rows;
    __u32 serial; /* the newest profile that `lineage` accounts for */
    __u64 id;
    __u64 process_start;
    __u64 cgroup;
    __u64 comm[2];
    __u32 tids[PROFILE_SLOTS]; /* in each profile's namespace */
    __u32 pids[PROFILE_SLOTS];
    __u32 seeds[PROFILE_SLOTS]; /* the serial of a profile in whose lineage the iterator found it */
    Subject subject;
    Measurement measurement; /* if `call` is measured */
} Thread;

/* A closed window on its way into the sums. */
typedef struct Sample {
    __u64 raw[SOURCES_MAX];
    __u64 began_ns;
    __s64 returned;
    __u64 bytes;
    __u32 valid; /* sources */
    __u32 switches;
    __u32 op;
    __u32 cpu;
    __u32 epoch;
    __u32 weight;
    __u32 histogram;
    __u16 slot;
    __u16 result;
    __u8 fdtype;
    __u8 ending;
    /* For one group of one profile's columns. */
    __u32 places;
    RowKey key;
    Sums sums;
    __u64 column_raw[GROUP_COLUMNS];
    __u64 singles[GROUP_COLUMNS]; /* net and no less than 0, as percentiles take them */
} Sample;

#define SINGLE_MISSING (~0ULL)

/* A quantum that has ended, on its way into the sums. */
typedef struct EndedQuantum {
    __u64 task;
    __u32 serial;
    Sample sample;
    Choice choice;
} EndedQuantum;

typedef struct Quantum {
    __u64 task;
    __u64 runtime;
    __u32 serial;
    Choice choice;
    Window window;
    Reading now;
    EndedQuantum ended;
} Quantum;

typedef struct Cpu {
    CpuHead head;
    __u64 task;
    Call call;
    __u64 random;
    __u32 generation;
    __u32 id;
    ProfileMask scope;
    ProfileMask special; /* the part of `scope` that needs a closer look at each call */
    __u16 outside;       /* what `call` is between calls; 0 for a thread that is in no profile */
    __u8 tracked;        /* whether there is anything to copy back */
    __u16 counters;
    __u8 epoch;
    __u8 busy; /* keeps an interrupt away from the quantum, the thread's scope and `sample` */
    __u32 serial;
    __u32 control_round;
    __u32 spent;
    __u32 finished;
    __u64 switch_began_ns; /* of one that is being timed */
    Choice choice;         /* for the entry that is being counted */
    Measurement measurement;
    Reading now;
    Sample sample;
    Quantum quantum;
    CpuTail tail __attribute__((aligned(512)));
} Cpu;

/* The offsetof() of some versions of libbpf is no constant. */
_Static_assert(__builtin_offsetof(Cpu, head.calls) == 64 && __builtin_offsetof(Cpu, serial) <= 128,
               "the words of an unmeasured call are in one line, at offsets that x86-64 encodes in a byte");
_Static_assert(__builtin_offsetof(Cpu, tail) == CPU_TAIL_OFFSET, "the daemon finds the tail");
_Static_assert(sizeof(Cpu) <= CPU_STATE_SIZE, "a CPU's state fits its entry");

typedef struct Pass {
    Window window;
    __u64 stack; /* where the outermost begin was */
    __u64 address;
    __u32 depth;
    __u32 serial;
    __u32 op;
} Pass;

/* Only threads that reach a region get one. It holds their scratch space too, because these programs can
 * interrupt the others, and because the kernel shares a uprobe program's stack between threads once it is
 * 64 bytes or more. */
typedef struct Passes {
    Pass passes[REGIONS_MAX];
    Reading now;
    Sample sample;
} Passes;
