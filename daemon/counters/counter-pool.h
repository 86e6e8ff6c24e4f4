#pragma once

#include "daemon/counters/counter.h"

typedef struct CounterPool CounterPool;

/* Raises the soft limit on descriptors to the hard one. */
int counter_pool_new(CounterSink *sink, CounterPool **ret, Error *error);
void counter_pool_free(CounterPool *pool);
DEFINE_CLEANUP(CounterPool, counter_pool_free)

/* Opens or shares a counter for the claim, and sets its `counter`.
 *
 * An event that the machine lacks, or whose hardware counters others hold, still gives a counter, whose
 * status says so. It fails with -EBUSY ("no-counter") when the pool is full, or when claims of the same rank
 * or above leave the PMU no room. Its other failures are "no-such-cpu", "not-permitted" and "no-resources".
 */
int counter_pool_acquire(CounterPool *pool, const Event *event, Claim *claim, Error *error);
/* What was waiting for its place gets that at once. */
void counter_pool_release(CounterPool *pool, Claim *claim);

/* To be called once a second: finds counters that were taken, lost or frozen, and CPUs that came or went,
 * and revives what it can. Returns whether any counter's state changed on any CPU. */
bool counter_pool_check(CounterPool *pool);
/* NULL where the index is free. */
Counter *counter_pool_at(const CounterPool *pool, unsigned index);
/* A number for each kind of core, on hybrid and big.LITTLE machines; otherwise 0. */
unsigned counter_pool_core_kind(const CounterPool *pool, unsigned cpu);
