#pragma once

#include "daemon/store/snapshot.h"
#include "lib/util/clock.h"

#define HISTORY_NS (NS_PER_SECOND * 24 * 3600)
/* Snapshots are at most a sixth of their age apart, so about 110 cover a day. */
#define HISTORY_SPACING 6
#define HISTORY_MAX 160

/* Snapshots of the sums by site, oldest first. Zero is an empty one. */
typedef struct History {
    Snapshot *items[HISTORY_MAX];
    size_t count;
} History;

void history_done(History *history);
/* Takes the snapshot over, and drops those that it makes needless. */
void history_add(History *history, Snapshot *snapshot);
/* The snapshot nearest to a time. NULL when the profile's start is nearer. */
const Snapshot *history_find(const History *history, uint64_t wanted_ns, uint64_t start_ns);
