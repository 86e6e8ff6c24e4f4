#include "daemon/bpf/row-table.h"

#include "daemon/bpf/skeleton.h"
#include "lib/util/clock.h"
#include "lib/util/job.h"

/* Adding to a row takes well under a microsecond, unless the program is preempted. */
#define ADDING_NS_MAX NS_PER_MS

struct RowTable {
    Probe *probe;
    unsigned profile;
    int fd;
};

uint64_t row_table_bytes(uint64_t entries, uint64_t used) {
    return entries * HASH_BUCKET_BYTES + used * (HASH_ELEMENT_BYTES + sizeof(RowKey) + sizeof(RowSums));
}

int row_table_new(Probe *probe, unsigned profile, uint32_t entries, RowTable **ret, Error *error) {
    const MapShape shape = {"pmusys_rows",  BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC,
                            sizeof(RowKey), sizeof(RowSums),   entries};

    AUTO_FREE RowTable *table = malloc(sizeof(RowTable));
    if (!table)
        return error_no_memory(error);
    *table = (RowTable){probe, profile, inner_map_add(probe->bpf->maps.row_tables, profile, &shape, error)};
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

static int request(const RowTable *table, Operation operation, uint32_t count) {
    table->probe->bpf->bss->request.profile = table->profile;
    table->probe->bpf->bss->request.count = count;
    return skeleton_request(table->probe, operation);
}

typedef struct KeyCursor {
    bool has_begun;
    uint32_t bucket;
    RowKey keys[ENTRIES_AT_ONCE];
    uint32_t count;
} KeyCursor;

/* Gives -ENOENT with the last keys. A batch halves the time of a large report. But it makes the kernel skip
 * classic tracepoint programs, which asking for one key at a time does not; see pmusys_request(). */
static int next_keys(const RowTable *table, KeyCursor *cursor) {
    const bool has_begun = cursor->has_begun;
    int r = 0;

    cursor->has_begun = true;
    if (!table->probe->features.preempts_syscall_programs) {
        RowSums unused[ENTRIES_AT_ONCE];
        cursor->count = ENTRIES_AT_ONCE;
        return bpf_map_lookup_batch(table->fd, has_begun ? &cursor->bucket : NULL, &cursor->bucket,
                                    cursor->keys, unused, &cursor->count, NULL);
    }
    const RowKey *last = has_begun ? &cursor->keys[ENTRIES_AT_ONCE - 1] : NULL;
    cursor->count = 0;
    while (cursor->count < ENTRIES_AT_ONCE &&
           (r = bpf_map_get_next_key(table->fd, last, &cursor->keys[cursor->count])) == 0)
        last = &cursor->keys[cursor->count++];
    return r;
}

int row_table_visit(const RowTable *table, EntryVisitor visit, void *userdata) {
    RowEntry *entries = table->probe->bpf->bss->request.entries;
    KeyCursor cursor = {0};
    int next = 0;
    int r = 0;

    while (r == 0 && next == 0) {
        job_yield(); /* here, where `entries` is not in use */
        next = next_keys(table, &cursor);
        if (next < 0 && next != -ENOENT)
            return next;
        for (uint32_t i = 0; i < cursor.count; i++)
            entries[i].key = cursor.keys[i];
        r = request(table, OPERATION_READ_ROWS, cursor.count);
        for (uint32_t i = 0; r == 0 && i < cursor.count; i++)
            r = visit(userdata, &entries[i]);
    }
    return r;
}

bool row_table_thread_lives(const RowTable *table, uint64_t thread) {
    RowEntry *entry = table->probe->bpf->bss->request.entries;

    entry->key.thread = thread;
    return request(table, OPERATION_READ_ROWS, 1) < 0 || entry->thread_lives;
}

/* See record_row() in bpf/row.bpf.c. */
int row_table_next_generation(RowTable *table) {
    const Probe *probe = table->probe;
    const uint16_t generation =
        __atomic_add_fetch(&probe->config->profiles[table->profile].row_generation, 1, __ATOMIC_SEQ_CST);
    const uint64_t deadline = monotonic_ns() + ADDING_NS_MAX;

    for (unsigned cpu = 0; cpu < probe->cpu_limit; cpu++)
        while (__atomic_load_n(&probe_cpu(probe, cpu)->adding, __ATOMIC_SEQ_CST) != 0)
            if (monotonic_ns() > deadline)
                return -EBUSY;
    return generation;
}

int row_table_take(RowTable *table, const RowKey *key, RowSums *ret) {
    RowEntry *entry = table->probe->bpf->bss->request.entries;

    entry->key = *key;
    const int r = request(table, OPERATION_TAKE_ROW, 1);
    *ret = entry->sums;
    return r;
}
