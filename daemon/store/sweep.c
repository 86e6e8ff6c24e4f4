#include "daemon/store/sweep.h"

#include "daemon/store/fold.h"
#include "lib/util/buffer.h"
#include "lib/util/clock.h"

#define SWEEP_NS (30 * NS_PER_SECOND)
/* A table that stays full is swept for no more than this share of the time: one in so many. */
#define SWEEP_REST 50
/* The rows that may be made between two sweeps, if the table has room, and it holds no more than that. */
#define SWEEP_ROWS 4096
/* A permanent profile keeps the rows of exited threads and processes for so long, and no more of them. */
#define RECENT_NS (300 * NS_PER_SECOND)
#define RECENT_ROWS 4096
/* A sum this large is moved to the daemon before it can wrap. */
#define SUM_MAX (UINT64_C(1) << 62)

typedef struct Sweep {
    Breakdown *breakdown;
    uint64_t now_ns;
    int generation;     /* of the rows with no thread that must stay in the table */
    bool is_crowded;    /* so the rows of names that live threads have dropped must go too */
    Buffer finished;    /* RowEntries */
    RowSet processes;   /* those that have a live thread */
    uint64_t returning; /* rows that were taken and are likely to be made again */
} Sweep;

static void sweep_done(Sweep *sweep) {
    buffer_done(&sweep->finished);
    row_set_done(&sweep->processes);
}

static void plan(Breakdown *breakdown, uint64_t returning) {
    const ProfileStats stats = stats_map_profile(breakdown->stats);
    const uint64_t used = breakdown_table_rows(breakdown) + returning;
    const uint64_t room = breakdown_capacity(breakdown) - MIN(used, breakdown_capacity(breakdown));

    breakdown->sweep_at = stats.rows_made + returning + MIN(room / 2, MAX(used, SWEEP_ROWS));
    breakdown->table_full = stats.table_full;
    breakdown->swept_ns = monotonic_ns();
    stats_map_plan_sweep(breakdown->stats, breakdown->sweep_at);
}

void sweep_start(Breakdown *breakdown) {
    plan(breakdown, 0);
}

static bool is_near_wrapping(const Sums *sums) {
    uint64_t bits = sums->bytes;
    for (unsigned place = 0; place < GROUP_COLUMNS; place++)
        bits |= sums->raw[place] | sums->bias[place];
    return bits >= SUM_MAX;
}

static RowKey process_key(const RowKey *key) {
    return (RowKey){.pid = key->pid, .process_start = key->process_start};
}

static int note_alive(Sweep *sweep, const RowKey *key) {
    const RowKey process = process_key(key);
    return row_set_ensure(&sweep->processes, &process) ? 0 : -ENOMEM;
}

static int judge_entry(void *userdata, const RowEntry *entry) {
    Sweep *sweep = userdata;

    if (entry->key.cgroup != 0)
        cgroups_identity(sweep->breakdown->cgroups, entry->key.cgroup); /* which keeps it in mind */
    const bool stays =
        entry->has_writer ? !is_near_wrapping(&entry->sums.sums) : entry->thread_lives && !sweep->is_crowded;
    if (entry->key.thread != 0 ? !stays : entry->key.generation != sweep->generation)
        buffer_add_bytes(&sweep->finished, (const char *)entry, sizeof(*entry));
    return sweep->finished.failed ? -ENOMEM : entry->thread_lives ? note_alive(sweep, &entry->key) : 0;
}

static int take(Sweep *sweep, const RowEntry *entry) {
    Breakdown *breakdown = sweep->breakdown;
    RowSums sums;
    Row row;

    /* Room first: a row that has been taken cannot be put back. */
    breakdown_row_from_table(breakdown, &entry->key, &entry->sums, &row);
    Row *kept = row_set_ensure(&breakdown->rows, &row.key);
    if (!kept)
        return -ENOMEM;
    sweep->returning += entry->key.thread == 0 && kept->tag != 0;
    kept->tag = entry->has_writer ? FOLD_NEVER : sweep->now_ns;
    const int r = row_table_take(breakdown->table, &entry->key, &sums);
    if (r < 0)
        return r;
    breakdown->taken++;
    breakdown_row_from_table(breakdown, &entry->key, &sums, &row);
    row_add(kept, &row, breakdown->rows.columns, SCALE_PLUS);
    return 0;
}

/* A key may have a part both here and in the kernel. In this order, a row that may be folded has both. */
static int take_finished(Sweep *sweep) {
    Breakdown *breakdown = sweep->breakdown;
    int r = 0;

    FOR_EACH_ROW(row, &breakdown->rows)
        if (row->tag == FOLD_NEVER && !row_table_thread_lives(breakdown->table, row->key.thread))
            row->tag = sweep->now_ns;
        else if (row->tag == FOLD_NEVER && r == 0)
            r = note_alive(sweep, &row->key);
    if (r == 0 && breakdown_table_rows(breakdown) > 0)
        r = row_table_visit(breakdown->table, judge_entry, sweep);

    const RowEntry *entries = (const RowEntry *)sweep->finished.data;
    for (size_t i = 0; r == 0 && i < sweep->finished.length / sizeof(RowEntry); i++)
        r = take(sweep, &entries[i]);
    return r;
}

static int fold_old(const Sweep *sweep, const Marks *marks) {
    Breakdown *breakdown = sweep->breakdown;
    const uint64_t now = sweep->now_ns;
    const uint32_t most = breakdown->max_rows;
    RowSet *copies[MARKS_MAX];
    size_t n_copies = 0;

    FOR_EACH_ROW(row, &breakdown->rows) {
        const RowKey process = process_key(&row->key);
        const bool cgroup_lives =
            row->key.cgroup != 0 && cgroups_name(breakdown->cgroups, row->key.cgroup).gone_ns == 0;
        const FoldStage stage = fold_stage(&row->key);
        if (stage == STAGE_PROCESS ? row_set_find(&sweep->processes, &process) != NULL
                                   : stage == STAGE_CGROUP && cgroup_lives)
            row->tag = now;
    }

    const FoldLimits limits = {
        .recent = breakdown->is_permanent ? MIN(most, RECENT_ROWS) : most,
        .named = breakdown->has_threads ? MAX(most / 4, MIN(most, RECENT_ROWS)) : most,
        .cgroups = most,
        .stale_ns = breakdown->is_permanent && now > RECENT_NS ? now - RECENT_NS : 0,
        .now_ns = now,
    };
    for (size_t i = 0; i < marks->count; i++)
        if (marks->items[i].snapshot)
            copies[n_copies++] = &marks->items[i].snapshot->rows;
    return rows_fold(&breakdown->rows, copies, n_copies,
                     breakdown->callers.columns > 0 ? &breakdown->callers : NULL, &limits);
}

int sweep_if_needed(Breakdown *breakdown, const Marks *marks) {
    CLEANUP(sweep_done) Sweep sweep = {.breakdown = breakdown, .now_ns = monotonic_ns()};
    const ProfileStats stats = stats_map_profile(breakdown->stats);
    const uint64_t rested = sweep.now_ns - breakdown->swept_ns;
    const bool has_overflowed =
        stats.table_full != breakdown->table_full && rested > breakdown->sweep_duration_ns * SWEEP_REST;
    if ((!breakdown->table && !breakdown->rows.first) ||
        (stats.rows_made <= breakdown->sweep_at && rested <= SWEEP_NS && !has_overflowed))
        return 0;

    sweep.generation =
        breakdown->has_threads || !breakdown->table ? 0 : row_table_next_generation(breakdown->table);
    if (sweep.generation < 0) /* it is still due at the next call */
        return 0;
    sweep.is_crowded = breakdown_table_rows(breakdown) > breakdown_capacity(breakdown) / 2;
    int r = take_finished(&sweep);
    if (r == 0)
        r = fold_old(&sweep, marks);
    plan(breakdown, sweep.returning);
    breakdown->sweep_duration_ns = breakdown->swept_ns - sweep.now_ns;
    return r;
}
