#include "daemon/bpf/row-table.h"

#include "daemon/bpf/internal.h"

/* Entries read at once: far more than a bucket holds, and few enough to stay in the caches. */
#define BATCH 256

struct RowTable {
    Probe *probe;
    unsigned profile;
    int fd;
};

/* Reads a hash bucket by bucket, so it sees every entry that stays, once, whatever else comes and goes. */
typedef struct Cursor {
    int fd;
    uint32_t bucket;
    bool has_begun;
    bool has_ended;
} Cursor;

/* Returns the number of entries, up to BATCH. */
static int cursor_read(Cursor *cursor, void *keys, void *values) {
    uint32_t count = BATCH;

    const int r = bpf_map_lookup_batch(cursor->fd, cursor->has_begun ? &cursor->bucket : NULL,
                                       &cursor->bucket, keys, values, &count, NULL);
    cursor->has_begun = true;
    cursor->has_ended = r == -ENOENT;
    return r < 0 && !cursor->has_ended ? r : (int)count;
}

uint64_t row_table_bytes(uint64_t entries, uint64_t used) {
    return entries * HASH_BUCKET_BYTES + used * (HASH_ELEMENT_BYTES + sizeof(RowKey) + sizeof(Sums));
}

int row_table_new(Probe *probe, unsigned profile, uint32_t entries, RowTable **ret, Error *error) {
    const MapShape shape = {"pmusys_rows",  BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC,
                            sizeof(RowKey), sizeof(Sums),      entries};

    AUTO_FREE RowTable *table = malloc(sizeof(RowTable));
    if (!table)
        return error_no_memory(error);
    *table = (RowTable){.probe = probe, .profile = profile};
    table->fd = inner_map_add(probe->bpf->maps.row_tables, profile, &shape, error);
    if (table->fd < 0)
        return table->fd;
    *ret = TAKE_PTR(table);
    return 0;
}

void row_table_free(RowTable *table) {
    inner_map_remove(table->probe->bpf->maps.row_tables, table->profile);
    close(table->fd);
    free(table);
}

int row_table_visit(const RowTable *table, TableVisitor visit, void *userdata) {
    RowKey keys[BATCH];
    Sums sums[BATCH];

    for (Cursor cursor = {.fd = table->fd}; !cursor.has_ended;) {
        const int count = cursor_read(&cursor, keys, sums);
        int r = MIN(count, 0);
        for (int i = 0; r == 0 && i < count; i++)
            r = visit(userdata, &keys[i], &sums[i]);
        if (r < 0)
            return r;
    }
    return 0;
}

bool row_table_has(const RowTable *table, const RowKey *key) {
    Sums sums;

    return bpf_map_lookup_elem(table->fd, key, &sums) == 0;
}

int row_table_take(RowTable *table, const RowKey *key, Sums *ret) {
    return bpf_map_lookup_and_delete_elem(table->fd, key, ret);
}

static int compare_threads(const void *a, const void *b) {
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

int writers_read(const Probe *probe, Writers *writers) {
    uint8_t values[BATCH];

    for (Cursor cursor = {.fd = bpf_map__fd(probe->bpf->maps.writers)}; !cursor.has_ended;) {
        uint64_t *threads = reallocarray(writers->threads, writers->count + BATCH, sizeof(uint64_t));
        if (!threads)
            return -ENOMEM;
        writers->threads = threads;
        const int count = cursor_read(&cursor, threads + writers->count, values);
        if (count < 0)
            return count;
        writers->count += (size_t)count;
    }
    qsort(writers->threads, writers->count, sizeof(uint64_t), compare_threads);
    return 0;
}

bool writers_contain(const Writers *writers, uint64_t thread) {
    return bsearch(&thread, writers->threads, writers->count, sizeof(uint64_t), compare_threads) != NULL;
}

void writers_done(Writers *writers) {
    free(writers->threads);
}
