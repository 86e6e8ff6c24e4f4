#pragma once

/* What the daemon tells the probe about regions. */

#include <linux/types.h>

#define REGIONS_FOR_PROFILES 16
/* The calibration has two more, one inside the other. */
#define REGION_INNER 16
#define REGION_OUTER 17
#define REGIONS_MAX 18

/* The ways into the probe, which differ in their cost. For a uprobe that goes by the instruction under it,
 * which the kernel emulates, or else single-steps with a second trap. */
typedef enum TrapKind {
    TRAP_EMULATED,
    TRAP_NOP,
    TRAP_STEPPED,
    TRAP_KPROBE,
    TRAP_TRAMPOLINE, /* fentry and fexit */
    TRAP_KINDS,
} TrapKind;

#define USER_TRAPS (1U << TRAP_EMULATED | 1U << TRAP_NOP | 1U << TRAP_STEPPED)

/* What falls into a window is counted by TrapKind, and this counts the user passes that those traps made. */
#define CHARGE_PASS TRAP_KINDS
#define CHARGE_KINDS (TRAP_KINDS + 1)

/* `leaves`: an end at which the function goes where the probe cannot follow. */
#define PLACE_COOKIE(region, trap, leaves) ((region) | (trap) << 8 | (leaves) << 16)

typedef struct RegionConfig {
    __u32 profile;
    __u32 serial; /* the profile's; 0 while the region is free */
    __u8 is_function;
    __u8 is_kernel; /* or a BPF program */
    __u8 is_go;
    __u8 loops_to_entry; /* so a begin at the same depth is the same pass */
} RegionConfig;

/* A pass through user code that has begun. `frame` is its goroutine, or else its stack pointer. */
typedef struct OpeningKey {
    __u64 frame;
    __u32 process;
    __u32 region;
} OpeningKey;
