#pragma once

#include "lib/events/event.h"

#define COUNTER_POOL_SIZE 16

typedef enum CounterStatus {
    COUNTER_COUNTING,
    COUNTER_PARTIAL,
    COUNTER_NOT_COUNTED,
    COUNTER_NOT_SUPPORTED,
} CounterStatus;

/* An event, open and pinned on some CPUs, shared by all who asked for the same encoding. */
typedef struct Counter Counter;
typedef struct CounterPool CounterPool;

/* Is given the descriptor of a counter when it starts to count on a CPU, and `fd` -1 when it stops. A
 * counter that comes back may start again from 0. `set` returns 0 or a negative errno. */
typedef struct CounterSink {
    int (*set)(struct CounterSink *sink, unsigned index, unsigned cpu, int fd);
} CounterSink;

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

/* Its place in the pool, the lowest that was free; -1 for a counter that is not supported. */
int counter_index(const Counter *counter);
const Event *counter_event(const Counter *counter);
/* Its state now on `cpus` (empty: all that it is open on). The reason, cause and way out, is set for every
 * status but COUNTER_COUNTING, and holds until the next call on this counter. */
CounterStatus counter_status(Counter *counter, const IdList *cpus, const char **ret_reason);
bool counter_counts_on(const Counter *counter, unsigned cpu);
/* Its count on a CPU, or a negative errno where it is not counting. Interrupts that CPU. */
int counter_read(const Counter *counter, unsigned cpu, uint64_t *ret);
/* The profiles that hold it. */
int counter_holders(const Counter *counter, StringList *ret);
const char *counter_status_name(CounterStatus status);
