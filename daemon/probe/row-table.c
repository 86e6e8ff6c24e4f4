#include "daemon/probe/row-table.h"

#include "daemon/probe/internal.h"

#define BATCH_MIN 1024

struct RowTable {
    Probe *probe;
    unsigned profile;
    int fd;
};

/* The keys and the values of a hash, in two arrays. */
typedef struct Dump {
    char *keys;
    char *values;
    size_t count;
} Dump;

static void dump_done(Dump *dump) {
    free(dump->keys);
    free(dump->values);
}

static bool grow(char **array, size_t count, size_t size) {
    char *larger = reallocarray(*array, count, size);
    if (larger)
        *array = larger;
    return larger != NULL;
}

/* Goes bucket by bucket, so it sees every entry that stays, once, whatever else comes and goes. */
static int dump_hash(int fd, size_t key_size, size_t value_size, Dump *dump) {
    uint64_t place = 0;

    for (bool first = true;; first = false) {
        uint32_t count = (uint32_t)MAX(dump->count, BATCH_MIN);
        if (!grow(&dump->keys, dump->count + count, key_size) ||
            !grow(&dump->values, dump->count + count, value_size))
            return -ENOMEM;

        const int r =
            bpf_map_lookup_batch(fd, first ? NULL : &place, &place, dump->keys + dump->count * key_size,
                                 dump->values + dump->count * value_size, &count, NULL);
        if (r < 0 && r != -ENOENT)
            return r;
        dump->count += count;
        if (r == -ENOENT)
            return 0;
    }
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

int row_table_read(const RowTable *table, TableRows *ret) {
    CLEANUP(dump_done) Dump dump = {0};

    const int r = dump_hash(table->fd, sizeof(RowKey), sizeof(Sums), &dump);
    if (r < 0)
        return r;
    *ret = (TableRows){
        .keys = (RowKey *)TAKE_PTR(dump.keys), .sums = (Sums *)TAKE_PTR(dump.values), .count = dump.count};
    return 0;
}

void table_rows_done(TableRows *rows) {
    free(rows->keys);
    free(rows->sums);
}

int row_table_take(RowTable *table, const RowKey *key, Sums *ret) {
    return bpf_map_lookup_and_delete_elem(table->fd, key, ret);
}

static int compare_threads(const void *a, const void *b) {
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

int writers_read(const Probe *probe, Writers *ret) {
    CLEANUP(dump_done) Dump dump = {0};

    const int r = dump_hash(bpf_map__fd(probe->bpf->maps.writers), sizeof(uint64_t), sizeof(uint8_t), &dump);
    if (r < 0)
        return r;
    qsort(dump.keys, dump.count, sizeof(uint64_t), compare_threads);
    *ret = (Writers){.threads = (uint64_t *)TAKE_PTR(dump.keys), .count = dump.count};
    return 0;
}

bool writers_contain(const Writers *writers, uint64_t thread) {
    return bsearch(&thread, writers->threads, writers->count, sizeof(uint64_t), compare_threads) != NULL;
}

void writers_done(Writers *writers) {
    free(writers->threads);
}
