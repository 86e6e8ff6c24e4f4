#pragma once

#include "bpf/state.h"

/* Records the current thread's measured call, which ended at the reading in `cpu->now`. */
int call_record(Cpu *cpu, __s64 returned, __u32 result, __u32 ending, __u32 counted);
