#include "daemon/profile/breakdown.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/profile/fold.h"
#include "daemon/profile/heap.h"

#define SWEEP_NS (30 * NS_PER_SECOND)
/* A table that stays full is swept for no more than this share of the time: one in so many. */
#define SWEEP_REST 50
/* The rows that may be made between two sweeps, if the table has room, and it holds no more than that. */
#define SWEEP_ROWS 4096
/* A configured profile keeps the rows of exited threads and processes for so long, and no more of them. */
#define RECENT_NS (300 * NS_PER_SECOND)
#define RECENT_ROWS 4096
/* A sum this large is moved to the daemon before it can wrap. */
#define SUM_MAX (UINT64_C(1) << 62)

#define WHO (RECORD_THREAD | RECORD_COMM)

/* Only a thread's rows can be taken from the kernel, so a process is recorded by its threads. */
static const uint32_t key_records[KEY_COUNT] = {
    [KEY_THREAD] = WHO | RECORD_CGROUP,
    [KEY_PROCESS] = WHO,
    [KEY_COMM] = RECORD_COMM,
    [KEY_CGROUP] = RECORD_CGROUP,
    [KEY_CPU] = RECORD_CPU,
    [KEY_RESULT] = RECORD_RESULT,
    [KEY_OP] = RECORD_OP,
    [KEY_FDTYPE] = RECORD_FDTYPE,
};

KeyMask spec_keys(const ProfileSpec *spec) {
    KeyMask keys = spec->keys | KEY_BIT(KEY_SYSCALL);
    if (keys & KEY_BIT(KEY_THREAD))
        keys |= KEY_BIT(KEY_PROCESS) | KEY_BIT(KEY_CGROUP);
    return keys & KEY_BIT(KEY_PROCESS) ? keys | KEY_BIT(KEY_COMM) : keys;
}

uint64_t breakdown_table_rows(const Breakdown *breakdown) {
    return breakdown->header->rows_made - breakdown->taken;
}

uint64_t breakdown_bytes(const Breakdown *breakdown) {
    return breakdown->table ? row_table_bytes(breakdown->capacity, breakdown_table_rows(breakdown)) : 0;
}

static void plan_sweep(Breakdown *breakdown) {
    const uint64_t used = breakdown_table_rows(breakdown);
    const uint64_t room = breakdown->capacity - MIN(used, breakdown->capacity);

    breakdown->header->sweep_at = breakdown->header->rows_made + MIN(room / 2, MAX(used, SWEEP_ROWS));
    breakdown->table_full = breakdown->header->table_full;
    breakdown->swept_ns = monotonic_ns();
}

int breakdown_init(Breakdown *breakdown, const Columns *columns, const Arena *arena, unsigned profile,
                   Error *error) {
    const ProfileSpec *spec = columns->spec;

    *breakdown = (Breakdown){
        .engine = columns->engine,
        .spec = spec,
        .columns = columns,
        .header = arena_header(arena),
        .capacity = spec->max_rows * howmany(columns->count, GROUP_COLUMNS),
        .retired.columns = columns->count,
        /* A kernel region's rows hold the syscall that it ran in. */
        .records = spec->regions.count > 0 ? RECORD_REGION_CALL : 0,
    };
    for (Key key = 0; key < KEY_COUNT; key++)
        if (spec->keys & KEY_BIT(key))
            breakdown->records |= key_records[key];
    if (breakdown->records == 0)
        return 0;

    if (breakdown->records & RECORD_CGROUP)
        cgroups_scan(breakdown->engine->cgroups);
    plan_sweep(breakdown);
    return row_table_new(breakdown->engine->probe, profile, breakdown->capacity, &breakdown->table, error);
}

void breakdown_done(Breakdown *breakdown) {
    if (breakdown->table)
        row_table_free(breakdown->table);
    row_set_done(&breakdown->retired);
}

/* The kernel has a row for each group of columns and each set of them that was valid; here they are one. */
static void row_from_table(const Columns *columns, const RowKey *key, const Sums *sums, Row *ret) {
    const double weight = (double)sums->weight;

    memset(ret, 0, row_bytes(columns->count));
    ret->key = *key;
    ret->key.group = 0;
    ret->key.missing = 0;
    if (key->group == 0) {
        ret->measured = (double)sums->measured;
        ret->sum =
            (Weighted){.weight = weight, .switches = (double)sums->switches, .bytes = (double)sums->bytes};
        ret->count.calls = weight;
        ret->count.interrupted = key->result == RESULT_INTERRUPTED ? weight : 0;
        ret->count.errors = key->result != 0 ? weight - ret->count.interrupted : 0;
    }

    for (unsigned place = 0; place < GROUP_COLUMNS; place++) {
        const unsigned index = key->group * GROUP_COLUMNS + place;
        if (index >= columns->count || key->missing >> place & 1)
            continue;
        Column *column = &ret->columns[index];
        column->weight = weight;
        column->raw = (double)sums->raw[place];
        column->bias = (double)sums->bias[place] / (1 << BIAS_SHIFT);
        if (key->missing >> columns->partners[index] % GROUP_COLUMNS & 1)
            column->lone = column->raw - column->bias;
    }
}

typedef struct Visit {
    const Columns *columns;
    const bool *wanted;
    RowVisitor visit;
    void *userdata;
} Visit;

static int visit_table_row(void *userdata, const RowKey *key, const Sums *sums) {
    const Visit *visit = userdata;
    Row row;

    if (visit->wanted && !visit->wanted[key->slot])
        return 0;
    row_from_table(visit->columns, key, sums, &row);
    return visit->visit(visit->userdata, &row);
}

int breakdown_visit(const Breakdown *breakdown, const bool wanted[SLOTS], RowVisitor visit, void *userdata) {
    Visit table_visit = {breakdown->columns, wanted, visit, userdata};

    int r = breakdown->table ? row_table_visit(breakdown->table, visit_table_row, &table_visit) : 0;
    FOR_EACH_ROW(row, &breakdown->retired)
        if (r == 0 && (!wanted || wanted[row->key.slot]))
            r = visit(userdata, row);
    return r;
}

bool breakdown_needs_sweep(const Breakdown *breakdown, uint64_t now_ns) {
    const ArenaHeader *header = breakdown->header;
    const uint64_t rested = now_ns - breakdown->swept_ns;

    return breakdown->table && (header->rows_made > header->sweep_at || rested > SWEEP_NS ||
                                (header->table_full != breakdown->table_full &&
                                 rested > breakdown->sweep_duration_ns * SWEEP_REST));
}

static bool is_near_wrapping(const Sums *sums) {
    uint64_t bits = sums->bytes;
    for (unsigned place = 0; place < GROUP_COLUMNS; place++)
        bits |= sums->raw[place] | sums->bias[place];
    return bits >= SUM_MAX;
}

static int retire(Breakdown *breakdown, const RowKey *key, uint64_t tag) {
    const Sums none = {0};
    Sums sums;
    Row row;

    /* Room first: a row that has been taken cannot be put back. */
    row_from_table(breakdown->columns, key, &none, &row);
    Row *retired = row_set_ensure(&breakdown->retired, &row.key);
    if (!retired)
        return -ENOMEM;
    retired->tag = tag;
    const int r = row_table_take(breakdown->table, key, &sums);
    if (r < 0)
        return r;
    breakdown->taken++;
    row_from_table(breakdown->columns, key, &sums, &row);
    row_add(retired, &row, breakdown->retired.columns, SCALE_PLUS);
    return 0;
}

static RowKey process_key(const RowKey *key) {
    return (RowKey){.pid = key->pid, .process_start = key->process_start};
}

typedef struct Listed {
    RowKey key;
    bool is_near_wrapping;
} Listed;

/* The rows that a sweep has found in the table. */
typedef struct Listing {
    Listed *items;
    size_t count;
    size_t capacity;
} Listing;

static void listing_done(Listing *listing) {
    free(listing->items);
}

static int list_row(void *userdata, const RowKey *key, const Sums *sums) {
    Listing *listing = userdata;

    if (listing->count == listing->capacity) {
        const size_t capacity = MAX(2 * listing->capacity, 2 * (size_t)SWEEP_ROWS);
        Listed *items = reallocarray(listing->items, capacity, sizeof(Listed));
        if (!items)
            return -ENOMEM;
        listing->items = items;
        listing->capacity = capacity;
    }
    listing->items[listing->count++] = (Listed){*key, is_near_wrapping(sums)};
    return 0;
}

/* Also notes the processes that are alive. */
static int retire_finished(Breakdown *breakdown, RowSet *processes, uint64_t now_ns) {
    CLEANUP(listing_done) Listing listing = {0};
    CLEANUP(writers_done) Writers writers = {0};

    int r = row_table_visit(breakdown->table, list_row, &listing);
    if (r == 0)
        r = writers_read(breakdown->engine->probe, &writers);
    for (size_t i = 0; r == 0 && i < listing.count; i++) {
        const RowKey *key = &listing.items[i].key;
        const RowKey process = process_key(key);
        const bool cgroup_is_gone =
            key->cgroup != 0 && cgroups_name(breakdown->engine->cgroups, key->cgroup).is_gone;

        if (key->thread != 0 ? !writers_contain(&writers, key->thread) : cgroup_is_gone)
            r = retire(breakdown, key, now_ns);
        else if (listing.items[i].is_near_wrapping)
            r = retire(breakdown, key, FOLD_NEVER);
        else if (key->thread != 0 && !row_set_ensure(processes, &process))
            r = -ENOMEM;
    }
    return r;
}

int breakdown_sweep(Breakdown *breakdown, const Marks *marks) {
    CLEANUP(row_set_done) RowSet processes = {0};
    const ProfileSpec *spec = breakdown->spec;
    const uint64_t now = monotonic_ns();
    RowSet *copies[MARKS_MAX];

    int r = retire_finished(breakdown, &processes, now);
    FOR_EACH_ROW(row, &breakdown->retired) {
        const RowKey process = process_key(&row->key);
        if (key_is_folded_process(&row->key) && row_set_find(&processes, &process))
            row->tag = now;
        if (row->key.cgroup != 0)
            cgroups_name(breakdown->engine->cgroups, row->key.cgroup); /* keeps the name */
    }

    const FoldLimits limits = {
        .recent = spec->configured ? MIN(spec->max_rows, RECENT_ROWS) : spec->max_rows,
        .named = MAX(spec->max_rows / 4, MIN(spec->max_rows, RECENT_ROWS)),
        .stale_ns = spec->configured && now > RECENT_NS ? now - RECENT_NS : 0,
        .now_ns = now,
    };
    for (size_t i = 0; i < marks->count; i++)
        copies[i] = &marks->items[i].snapshot->rows;
    if (r == 0)
        r = rows_fold(&breakdown->retired, copies, marks->count, &limits);

    plan_sweep(breakdown);
    breakdown->sweep_duration_ns = breakdown->swept_ns - now;
    heap_note_freed();
    return r;
}
