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
