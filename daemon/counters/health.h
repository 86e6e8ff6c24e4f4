#pragma once

#include "daemon/counters/counter.h"

/* The counters on one CPU, taken together. `counters` is the pool's table, with NULL in its gaps. */

typedef enum Health {
    HEALTH_UNUSED, /* there is nothing to count there */
    HEALTH_WELL,
    HEALTH_AILING, /* some counter that could count does not */
} Health;

/* As last seen; it makes no syscall. */
Health health_of(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);

/* These three return whether any slot changed. */
/* Reads at most two counters while all is well, and otherwise does health_repair(). */
bool health_check(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);
/* Reads every open counter, and tries to open every one that is wanted and closed. */
bool health_repair(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);
bool health_take_offline(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu);
