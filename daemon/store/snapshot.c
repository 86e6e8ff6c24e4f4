#include "daemon/store/snapshot.h"

#include "lib/util/buffer.h"
#include "lib/util/clock.h"

Moment moment_now(void) {
    return (Moment){monotonic_ns(), realtime_ns()};
}

static uint32_t place_of(unsigned site, unsigned column) {
    return (site * (SOURCES_MAX + 1) + column) * HISTOGRAM_BUCKETS;
}

static void copy_histogram(Buffer *buckets, const StatsMap *stats, unsigned site, unsigned column) {
    double weights[HISTOGRAM_BUCKETS];

    if (!stats_map_histogram(stats, site, column, weights))
        return;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        if (weights[i] != 0) {
            const Bucket bucket = {place_of(site, column) + i, weights[i]};
            buffer_add_bytes(buckets, (const char *)&bucket, sizeof(bucket));
        }
}

static int compare_buckets(const void *a, const void *b) {
    return ORDER(((const Bucket *)a)->place, ((const Bucket *)b)->place);
}

int snapshot_new(const RowSet *sites, const StatsMap *stats, Losses lost, bool is_whole, Snapshot **ret) {
    CLEANUP(buffer_done) Buffer buckets = {0};
    const unsigned columns = sites->columns;

    CLEANUP(snapshot_freep) Snapshot *snapshot = malloc(sizeof(Snapshot));
    if (!snapshot)
        return -ENOMEM;
    *snapshot = (Snapshot){
        .taken = moment_now(),
        .lost = lost,
        .sites.columns = columns,
        .rows.columns = columns,
        .is_whole = is_whole,
    };

    FOR_EACH_ROW(row, sites) {
        if (row->key.flags != 0)
            continue;
        for (unsigned column = 0; is_whole && column < columns; column++)
            copy_histogram(&buckets, stats, row->key.site, column);
        if (row->count.errors > 0)
            copy_histogram(&buckets, stats, row->key.site, columns);
    }
    if (buckets.failed || row_set_add_all(&snapshot->sites, sites, SCALE_PLUS) < 0)
        return -ENOMEM;

    snapshot->n_buckets = buckets.length / sizeof(Bucket);
    snapshot->buckets = (Bucket *)TAKE_PTR(buckets.data);
    if (snapshot->n_buckets > 0)
        qsort(snapshot->buckets, snapshot->n_buckets, sizeof(Bucket), compare_buckets);
    *ret = TAKE_PTR(snapshot);
    return 0;
}

void snapshot_free(Snapshot *snapshot) {
    row_set_done(&snapshot->sites);
    row_set_done(&snapshot->rows);
    stack_snapshot_done(&snapshot->stacks);
    free(snapshot->buckets);
    free(snapshot);
}

void snapshot_add_histogram(const Snapshot *snapshot, unsigned site, unsigned column, double factor,
                            double weights[HISTOGRAM_BUCKETS]) {
    const uint32_t first = place_of(site, column);
    size_t low = 0;

    for (size_t high = snapshot->n_buckets; low < high;) {
        const size_t middle = (low + high) / 2;
        if (snapshot->buckets[middle].place < first)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < snapshot->n_buckets && snapshot->buckets[low].place < first + HISTOGRAM_BUCKETS; low++)
        weights[snapshot->buckets[low].place - first] += snapshot->buckets[low].weight * factor;
}
