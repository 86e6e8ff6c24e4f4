#pragma once

#include "bpf/state.h"

typedef enum RegionSwitch {
    REGIONS_PREEMPT,
    REGIONS_BLOCK,
    REGIONS_RESUME,
    REGIONS_ABANDON,
} RegionSwitch;

/* Takes each of the thread's open passes through a switch, at the reading in `cpu->now`. */
int regions_switch(const Cpu *cpu, Thread *thread, __u32 what);

/* Where the current thread has met one of a region's probes. */
typedef struct Spot {
    __u64 stack;     /* in a goroutine, from the top of its stack, which Go may move */
    __u64 address;   /* of the probe; in a function of user code, the one that it returns to */
    __u64 goroutine; /* or 0 */
    __u64 stack_top; /* the goroutine's */
    __u64 home;      /* the top of the thread's own stack */
    __u64 frame;     /* the frame pointer */
    __u8 region;
    __u8 trap;
    __u8 leaves;
} Spot;

int region_begin(const Spot *spot);
int region_end(const Spot *spot);

/* Counts one CHARGE_KINDS in each window that the current thread has open. */
int windows_charge(Cpu *cpu, Thread *thread, __u64 charge);
/* Takes the time since the pass ended out of those windows. */
int windows_skip(Cpu *cpu, Thread *thread, Pass *pass);
/* Applies both to the sample of a pass that has ended. */
int pass_deduct(Pass *pass, const Thread *thread);
