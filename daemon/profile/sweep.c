/* Sweeps: closing the rows that can no longer grow, taking them out of the kernel's table, and folding the
 * old. */

#include "daemon/profile/breakdown.h"
#include "daemon/profile/fold.h"
#include "daemon/profile/heap.h"
#include "lib/util/clock.h"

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

void breakdown_plan_sweep(Breakdown *breakdown) {
    const uint64_t used = breakdown_table_rows(breakdown);
    const uint64_t room = breakdown->capacity - MIN(used, breakdown->capacity);

    breakdown->header->sweep_at = breakdown->header->rows_made + MIN(room / 2, MAX(used, SWEEP_ROWS));
    breakdown->table_full = breakdown->header->table_full;
    breakdown->swept_ns = monotonic_ns();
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
    Row *retired = row_set_ensure(&breakdown->rows, &row.key);
    if (!retired)
        return -ENOMEM;
    breakdown_set_tag(breakdown, retired, tag);
    const int r = row_table_take(breakdown->table, key, &sums);
    if (r < 0)
        return r;
    breakdown->taken++;
    row_from_table(breakdown->columns, key, &sums, &row);
    row_add(retired, &row, breakdown->rows.columns, SCALE_PLUS);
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

/* Who is still there, as a sweep finds it. */
typedef struct Census {
    Cgroups *cgroups;
    Writers writers;
    RowSet processes;
} Census;

static void census_done(Census *census) {
    writers_done(&census->writers);
    row_set_done(&census->processes);
}

/* Returns 1 for a row that may still grow, whose process it notes as alive, and 0 for one that is finished.
 */
static int census_take(Census *census, const RowKey *key) {
    const bool cgroup_is_gone = key->cgroup != 0 && cgroups_name(census->cgroups, key->cgroup).is_gone;
    const RowKey process = process_key(key);

    if (key->thread == 0)
        return !cgroup_is_gone;
    if (!writers_contain(&census->writers, key->thread))
        return 0;
    return row_set_ensure(&census->processes, &process) ? 1 : -ENOMEM;
}

/* A thread is among the writers before it has a row, so they are read after the rows that they are to judge.
 */
static int census_renew(Census *census, const Probe *probe) {
    census->writers.count = 0;
    return writers_read(probe, &census->writers);
}

static int close_finished(Breakdown *breakdown, Census *census, uint64_t now_ns) {
    int r = breakdown->open > 0 ? census_renew(census, breakdown->engine->probe) : 0;

    FOR_EACH_ROW(row, &breakdown->rows)
        if (r >= 0 && row->tag == FOLD_NEVER && (r = census_take(census, &row->key)) == 0)
            breakdown_set_tag(breakdown, row, now_ns);
    return MIN(r, 0);
}

static int retire_finished(Breakdown *breakdown, Census *census, uint64_t now_ns) {
    CLEANUP(listing_done) Listing listing = {0};

    int r = row_table_visit(breakdown->table, list_row, &listing);
    if (r == 0)
        r = census_renew(census, breakdown->engine->probe);
    for (size_t i = 0; r >= 0 && i < listing.count; i++) {
        const Listed *listed = &listing.items[i];
        r = census_take(census, &listed->key);
        if (r == 0 || (r > 0 && listed->is_near_wrapping))
            r = retire(breakdown, &listed->key, r == 0 ? now_ns : FOLD_NEVER);
    }
    return MIN(r, 0);
}

int breakdown_sweep(Breakdown *breakdown, const Marks *marks) {
    CLEANUP(census_done) Census census = {.cgroups = breakdown->engine->cgroups};
    const ProfileSpec *spec = breakdown->spec;
    const uint64_t now = monotonic_ns();
    RowSet *copies[MARKS_MAX];

    /* A key may have a part both here and in the kernel. In this order, a row that is closed has both. */
    int r = close_finished(breakdown, &census, now);
    if (r == 0 && breakdown_table_rows(breakdown) > 0)
        r = retire_finished(breakdown, &census, now);

    FOR_EACH_ROW(row, &breakdown->rows) {
        const RowKey process = process_key(&row->key);
        if (key_is_folded_process(&row->key) && row_set_find(&census.processes, &process))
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
    if (r >= 0)
        r = rows_fold(&breakdown->rows, copies, marks->count, &limits);

    breakdown_plan_sweep(breakdown);
    breakdown->sweep_duration_ns = breakdown->swept_ns - now;
    heap_note_freed();
    return r;
}
