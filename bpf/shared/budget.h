#pragma once

/* The limits that the probe keeps to by itself, however late the daemon is. Their unit is a window: the two
 * readings around a call, or one more pair at a switch inside it. */

#include <linux/types.h>

typedef struct BudgetLimits {
    __u64 notify_at; /* values of ProbeStats.windows */
    __u64 throttle_at;
    __u32 round;     /* raised with each new set of limits */
    __u32 large_max; /* the large calls that one CPU may single out in a round */
} BudgetLimits;

/* A CPU adds its windows to the shared count so many at a time. */
#define WINDOWS_AT_ONCE 16

/* Past `throttle_at`, a site's period on a CPU doubles each time that it has had so many more windows. */
#define THROTTLE_STEP 16
#define PERIOD_MAX 65535

/* What to multiply a period by. */
static inline __attribute__((always_inline)) __u32 throttle_factor(__u32 period, __u8 windows) {
    const __u32 factor = 1U << (windows / THROTTLE_STEP);
    return factor * period <= PERIOD_MAX ? factor : PERIOD_MAX / period;
}

/* A call with a size argument or a byte count of this much is a large one. The size that it takes doubles so
 * many times as `large_max` is used up, so that a stream of large calls cannot crowd out a huge one. */
#define LARGE_BYTES (1 << 20)
#define LARGE_DOUBLINGS 8
