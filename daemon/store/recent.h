#pragma once

#include "daemon/store/snapshot.h"
#include "lib/util/clock.h"

#define RECENT_NS (NS_PER_SECOND * 24 * 3600)
/* A configured profile has history for all but the shortest durations. */
#define RECENT_NS_WITH_HISTORY (NS_PER_SECOND * 40)
/* Snapshots are at most a sixth of their age apart, so about 110 cover a day. */
#define RECENT_SPACING 6
#define RECENT_MAX 160

/* Snapshots of the sums by site, oldest first. Zero is an empty one. */
typedef struct Recent {
    Snapshot *items[RECENT_MAX];
    size_t count;
} Recent;

void recent_done(Recent *recent);
/* Takes the snapshot over, and drops those that it makes needless. */
void recent_add(Recent *recent, Snapshot *snapshot, uint64_t kept_ns);
/* The snapshot nearest to a time. NULL when the profile's start is nearer. */
const Snapshot *recent_find(const Recent *recent, uint64_t wanted_ns, uint64_t start_ns);
