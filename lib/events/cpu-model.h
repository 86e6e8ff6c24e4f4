#pragma once

#include <stdint.h>

/* What the kernel's generic events stand for depends on the design of the CPU. */
typedef enum CpuDesign {
    DESIGN_UNKNOWN,
    DESIGN_INTEL,
    DESIGN_ZEN,  /* 1 to 3 */
    DESIGN_ZEN4, /* and later */
    DESIGN_ARM,
} CpuDesign;

CpuDesign cpu_design(void);
/* The data caches of one CPU, all levels together; 0 if sysfs does not say. */
uint64_t cpu_cache_bytes(unsigned cpu);
