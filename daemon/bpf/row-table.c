#include "daemon/bpf/row-table.h"

#include "daemon/bpf/skeleton.h"
#include "lib/util/clock.h"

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

/* Asking for the next key is the one map syscall that leaves the tracepoints alone; see pmusys_request(). */
int row_table_visit(const RowTable *table, EntryVisitor visit, void *userdata) {
    RowEntry *entries = table->probe->bpf->bss->request.entries;
    const RowKey *last = NULL;
    int next = 0;
    int r = 0;

    while (r == 0 && next == 0) {
        uint32_t count = 0;
        while (count < ENTRIES_AT_ONCE &&
               (next = bpf_map_get_next_key(table->fd, last, &entries[count].key)) == 0)
            last = &entries[count++].key;
        r = next < 0 && next != -ENOENT ? next : request(table, OPERATION_READ_ROWS, count);
        for (uint32_t i = 0; r == 0 && i < count; i++)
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
