#pragma once

#include "daemon/bpf/probe.h"

/* A profile's sums by slot, mapped into the daemon. */
typedef struct Arena Arena;

/* What all CPUs have added to a slot so far, modulo 2^64. */
typedef struct SlotSums {
    Counts counts;
    SlotInfo info;
    Sums sums[GROUPS_MAX];
    Sums rowless[GROUPS_MAX];
    Spread spreads[SOURCES_MAX];
} SlotSums;

uint64_t arena_counts_bytes(unsigned cpu_limit);

/* Also sets the number of columns in the profile's configuration. */
int arena_new(Probe *probe, unsigned profile, unsigned columns, Arena **ret, Error *error);
/* Makes this the lead profile, whose calls are the cheapest to count, unless there is one. It then stays so.
 */
void arena_offer_lead(Arena *arena);
bool arena_is_lead(const Arena *arena);
/* Has the profile measure one call in so many. */
void arena_set_period(Arena *arena, unsigned slot, uint16_t period);
/* Returns once the probe has stopped using it. */
void arena_free(Arena *arena);

uint64_t arena_bytes(const Arena *arena);
ArenaHeader *arena_header(const Arena *arena);
/* A call that is counted meanwhile may be seen begun and not ended, but never the reverse. */
void arena_read(const Arena *arena, unsigned slot, SlotSums *ret);
/* One of those sums, for a fraction of the cost. */
uint64_t arena_calls(const Arena *arena, unsigned slot);
const Spread *arena_spread(const Arena *arena, unsigned slot, unsigned column);
/* HISTOGRAM_BUCKETS weights, or NULL. The column after the last is that of the errnos. */
const __u64 *arena_histogram(const Arena *arena, unsigned slot, unsigned column);
