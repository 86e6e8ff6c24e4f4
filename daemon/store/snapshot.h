#pragma once

#include "daemon/bpf/stats-map.h"
#include "daemon/store/stacks.h"

typedef struct Moment {
    uint64_t monotonic_ns;
    uint64_t realtime_ns;
} Moment;

Moment moment_now(void);

/* What a profile has lost since its start. */
typedef struct Losses {
    uint64_t table_full;
    uint64_t probe_misses;
    __u64 unpaired[SITE_KINDS][LOSS_CAUSES];
} Losses;

/* One bucket of one histogram. */
typedef struct Bucket {
    uint32_t place;
    double weight;
} Bucket;

/* A profile's sums at one moment, to be subtracted from later ones. */
typedef struct Snapshot {
    Moment taken;
    Losses lost;
    RowSet sites;
    Bucket *buckets; /* sorted; those that are empty are left out */
    size_t n_buckets;
    bool is_whole; /* it has the rows by key, and the histograms beyond those of the errnos */
    RowSet rows;
    StackSnapshot stacks;
} Snapshot;

/* The stacks, and the rows by key of a whole one, are the caller's to add. */
int snapshot_new(const RowSet *sites, const StatsMap *stats, Losses lost, bool is_whole, Snapshot **ret);
void snapshot_free(Snapshot *snapshot);
DEFINE_CLEANUP(Snapshot, snapshot_free)

void snapshot_add_histogram(const Snapshot *snapshot, unsigned site, unsigned column, double factor,
                            double weights[HISTOGRAM_BUCKETS]);
