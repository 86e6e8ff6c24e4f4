#pragma once

/* Each CPU's state is an entry of an array that the daemon maps: a CpuHead at its start, a CpuTail further
 * on, and the probe's own around them. Under real load a call's cost is its misses in the caches and the TLB,
 * so all that the usual call needs is in two cache lines of the entry. */

#include "bpf/shared/config.h"

#define CPU_STATE_SIZE 20480
#define CPU_TAIL_OFFSET 2048

/* Constants in the hot programs, which the daemon replaces before it loads them: with the address of the
 * states, and with the mask of a CPU's number. libbpf 1.1 cannot size a global array at run time. */
#define BLANK_CPU_STATES 0x5eedc0de
#define BLANK_CPU_MASK 0x5eedca11

enum {
    /* The low bits are the site's traits. */
    CALL_ENTERED = 1 << 8,
    CALL_MEASURED = 1 << 9,
    CALL_OUTSIDE = 1 << 10, /* no call is under way, so an exit now had no entry */
    CALL_ON_CPU = 1 << 11,  /* in a Thread: the CPU's copy is the true one */
    CALL_PRIMARY = 1 << 12, /* with CALL_OUTSIDE: the next call may take the way of primary.h */
};

/* The call that a thread is in. One word, so that a switch never finds it half written. */
typedef __u64 Call;
#define MAKE_CALL(flags, site, counted) ((Call)(flags) | (Call)(site) << 16 | (Call)(counted) << 32)
#define CALL_SITE(call) ((__u16)((call) >> 16))
#define CALL_COUNTED(call) ((ProfileMask)((call) >> 32))
#define CALL_PERIOD_SHIFT 48

/* The native syscalls that primary.h counts. */
#define PRIMARY_SITES 483

/* A site of the primary profile on one CPU. */
typedef struct PrimarySite {
    /* The daemon's copy of the Site: the Call that an entry starts, with the period above it. The period is 0
     * for a call that the profile leaves out. */
    Call call;
    /* To be added to the profile's Counts, which have the first of the calls already. */
    __u64 calls;
    __u64 errors;
    __u64 started;
} PrimarySite;

/* The context switches, and the time that the probe took over a sample of them. */
typedef struct Switches {
    __u64 count;
    __u64 timed;
    __u64 timed_ns;
} Switches;

/* How often the sampler's timer has fired. */
typedef struct TimerTicks {
    __u32 all;
    __u32 idle;
} TimerTicks;

typedef struct CpuHead {
    Switches switches;
    __u64 timeslices; /* these two are to be added to the primary profile's Counts */
    __u64 runtime;
    __u32 running; /* the profiles that have a timeslice under way here */
    __u32 adding;  /* the programs that are adding to a row with no thread */
    TimerTicks timer;
    __u32 timer_period_ns; /* or 0. After a change the kernel goes on reporting the first one */
    __u32 idles;           /* the times that it has gone idle */
    __u64 calls;           /* in scope or not */
    __u32 generation;      /* that of the ProbeConfig, which the usual call so need not read */
    __u32 last_call;       /* the low half of the Call that the thread last returned from; for the sampler */
} CpuHead;

/* In the address of a counter whose value needs no update. */
#define EVENT_IS_CURRENT 1ULL

typedef struct CpuTail {
    __u64 closings;             /* raised when a counter is taken out, whose successor starts anew */
    __u8 classes[2];            /* its ClassBias in each epoch */
    __u64 events[COUNTERS_MAX]; /* the address of each counter, or 0 */
    PrimarySite primary[PRIMARY_SITES];
} CpuTail;
