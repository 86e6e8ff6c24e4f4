#include "daemon/profile/snapshot.h"

#include "lib/util/clock.h"

Moment moment_now(void) {
    return (Moment){monotonic_ns(), realtime_ns()};
}

static uint32_t place_of(unsigned slot, unsigned column) {
    return (slot * (SOURCES_MAX + 1) + column) * HISTOGRAM_BUCKETS;
}

static void copy_histogram(Buffer *buckets, const Arena *arena, unsigned slot, unsigned column) {
    const __u64 *weights = arena_histogram(arena, slot, column);

    for (unsigned i = 0; weights && i < HISTOGRAM_BUCKETS; i++)
        if (weights[i] != 0) {
            const Bucket bucket = {place_of(slot, column) + i, (double)weights[i]};
            buffer_add_bytes(buckets, (const char *)&bucket, sizeof(bucket));
        }
}

static int compare_buckets(const void *a, const void *b) {
    return ORDER(((const Bucket *)a)->place, ((const Bucket *)b)->place);
}

int snapshot_new(const RowSet *slots, const Arena *arena, ReportLost lost, bool is_whole, Snapshot **ret) {
    CLEANUP(buffer_done) Buffer buckets = {0};
    const unsigned columns = slots->columns;

    CLEANUP(snapshot_freep) Snapshot *snapshot = malloc(sizeof(Snapshot));
    if (!snapshot)
        return -ENOMEM;
    *snapshot = (Snapshot){
        .taken = moment_now(),
        .lost = lost,
        .slots.columns = columns,
        .rows.columns = columns,
        .is_whole = is_whole,
    };

    FOR_EACH_ROW(row, slots) {
        if (row->key.kind != 0)
            continue;
        for (unsigned column = 0; is_whole && column < columns; column++)
            copy_histogram(&buckets, arena, row->key.slot, column);
        if (row->count.errors > 0)
            copy_histogram(&buckets, arena, row->key.slot, columns);
    }
    if (buckets.failed || row_set_add_all(&snapshot->slots, slots, SCALE_PLUS) < 0)
        return -ENOMEM;

    snapshot->n_buckets = buckets.length / sizeof(Bucket);
    snapshot->buckets = (Bucket *)TAKE_PTR(buckets.data);
    if (snapshot->n_buckets > 0)
        qsort(snapshot->buckets, snapshot->n_buckets, sizeof(Bucket), compare_buckets);
    *ret = TAKE_PTR(snapshot);
    return 0;
}

void snapshot_free(Snapshot *snapshot) {
    row_set_done(&snapshot->slots);
    row_set_done(&snapshot->rows);
    free(snapshot->buckets);
    free(snapshot);
}

void snapshot_add_histogram(const Snapshot *snapshot, unsigned slot, unsigned column, double factor,
                            double weights[HISTOGRAM_BUCKETS]) {
    const uint32_t first = place_of(slot, column);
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
