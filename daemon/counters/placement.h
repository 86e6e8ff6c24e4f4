#pragma once

/* Which of the wanted counters get a place on one CPU's PMU. `counters` is the pool's table. */

#include "daemon/counters/counter.h"

/* Opens what is wanted and closed, in the order of the claims, and closes what stands in the way. */
void placement_arrange(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);
/* Whether the general counter that was left free has since been taken. It interrupts the CPU. */
bool placement_lost_spare(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);
/* Whether the pool's own counters of this rank and above leave room for another, whoever else uses the PMU.
 */
bool placement_admits(Counter *const counters[static COUNTER_POOL_SIZE], const Counter *counter, Rank rank,
                      unsigned cpu);
/* After the claims have changed: has the next arrangement decide anew for all that wait, or are pinned. */
void placement_forget(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);
