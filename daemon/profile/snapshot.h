#pragma once

#include "daemon/bpf/stats-map.h"
#include "daemon/profile/report.h"
#include "daemon/profile/row.h"

typedef struct Moment {
    uint64_t monotonic_ns;
    uint64_t realtime_ns;
} Moment;

Moment moment_now(void);

/* One bucket of one histogram. */
typedef struct Bucket {
    uint32_t place;
    double weight;
} Bucket;

/* A profile's sums at one moment, to be subtracted from later ones. */
typedef struct Snapshot {
    Moment taken;
    ReportLost lost;
    RowSet slots;
    Bucket *buckets; /* sorted; those that are empty are left out */
    size_t n_buckets;
    bool is_whole; /* it has the finer rows, and the histograms beyond those of the errnos */
    RowSet rows;
} Snapshot;

/* The finer rows of a whole one are the caller's to add. */
int snapshot_new(const RowSet *slots, const Arena *arena, ReportLost lost, bool is_whole, Snapshot **ret);
void snapshot_free(Snapshot *snapshot);
DEFINE_CLEANUP(Snapshot, snapshot_free)

void snapshot_add_histogram(const Snapshot *snapshot, unsigned slot, unsigned column, double factor,
                            double weights[HISTOGRAM_BUCKETS]);
