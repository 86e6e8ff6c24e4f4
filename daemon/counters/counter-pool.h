#pragma once

#include "daemon/counters/counter.h"

typedef struct CounterPool CounterPool;

/* Raises the soft limit on descriptors to the hard one. */
int counter_pool_new(CounterSink *sink, CounterPool **ret, Error *error);
void counter_pool_free(CounterPool *pool);
DEFINE_CLEANUP(CounterPool, counter_pool_free)

/* Opens or shares a counter on `cpus` (empty: all) for the profile named `holder`.
 *
 * An event that the machine lacks, or whose hardware counters others hold, still gives a counter, whose
 * status says so. It fails with -EBUSY ("no-counter"), naming the event and the holders, when the pool is
 * full or pmusys's own counters leave the PMU no room; it never displaces a running counter. Its other
 * failures are "no-such-cpu", "not-permitted" and "no-resources". */
int counter_pool_acquire(CounterPool *pool, const Event *event, const IdList *cpus, const char *holder,
                         Counter **ret, Error *error);
/* Undoes one acquire that had these arguments. */
void counter_pool_release(CounterPool *pool, Counter *counter, const IdList *cpus, const char *holder);

/* To be called once a second: finds counters that were taken, lost or frozen, and CPUs that came or went,
 * and revives what it can. Returns whether any counter's state changed on any CPU. */
bool counter_pool_check(CounterPool *pool);
/* NULL where the index is free. */
Counter *counter_pool_at(const CounterPool *pool, unsigned index);
