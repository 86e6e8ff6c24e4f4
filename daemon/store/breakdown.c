#include "daemon/store/breakdown.h"

#include <string.h>

#include "lib/util/job.h"

uint32_t breakdown_capacity(const Breakdown *breakdown) {
    return breakdown->max_rows * howmany(breakdown->rows.columns, GROUP_COLUMNS);
}

uint64_t breakdown_table_rows(const Breakdown *breakdown) {
    return stats_map_profile(breakdown->stats).rows_made - breakdown->taken;
}

uint64_t breakdown_bytes(const Breakdown *breakdown) {
    return breakdown->table ? row_table_bytes(breakdown_capacity(breakdown), breakdown_table_rows(breakdown))
                            : 0;
}

void breakdown_done(Breakdown *breakdown) {
    if (breakdown->table)
        row_table_free(breakdown->table);
    row_set_done(&breakdown->rows);
    row_set_done(&breakdown->callers);
}

void breakdown_row_from_table(const Breakdown *breakdown, const RowKey *key, const RowSums *row, Row *ret) {
    const Sums *sums = &row->sums;
    const unsigned columns = breakdown->rows.columns;
    const double weight = (double)sums->weight;

    memset(ret, 0, row_bytes(columns));
    ret->key = *key;
    ret->key.group = 0;
    ret->key.missing = 0;
    ret->key.is_drawn = false;
    ret->key.generation = 0;
    ret->key.cgroup = key->cgroup != 0 ? cgroups_identity(breakdown->cgroups, key->cgroup) : 0;
    if (key->group == 0) {
        ret->measured = (double)sums->measured;
        ret->sum = (Weighted){.weight = weight,
                              .switches = (double)sums->switches,
                              .bytes = (double)sums->bytes,
                              .runnable = (double)(int64_t)row->runnable};
        ret->count.calls = weight;
        ret->count.interrupted = key->result == RESULT_INTERRUPTED ? weight : 0;
        ret->count.errors = key->result & RESULT_FAILED ? weight : 0;
    }

    for (unsigned place = 0; place < GROUP_COLUMNS; place++) {
        const unsigned index = key->group * GROUP_COLUMNS + place;
        if (index >= columns || key->missing >> place & 1)
            continue;
        Column *column = &ret->columns[index];
        column->weight = weight;
        column->raw = (double)sums->raw[place];
        column->bias = (double)sums->bias[place] / (1 << BIAS_SHIFT);
        if (key->missing >> breakdown->partners[index] % GROUP_COLUMNS & 1)
            column->lone = column->raw - column->bias;
    }
    if (key->is_drawn)
        row_mark_drawn(ret, columns);
}

typedef struct Visit {
    const Breakdown *breakdown;
    RowVisitor visit;
    void *userdata;
} Visit;

static int visit_entry(void *userdata, const RowEntry *entry) {
    const Visit *visit = userdata;
    Row row;

    breakdown_row_from_table(visit->breakdown, &entry->key, &entry->sums, &row);
    return visit->visit(visit->userdata, &row);
}

int breakdown_visit(const Breakdown *breakdown, RowVisitor visit, void *userdata) {
    int r = breakdown->table
                ? row_table_visit(breakdown->table, visit_entry, &(Visit){breakdown, visit, userdata})
                : 0;

    FOR_EACH_ROW(row, &breakdown->rows) {
        job_yield();
        if (r == 0)
            r = visit(userdata, row);
    }
    return r;
}

static int note_key(void *userdata, const Row *row) {
    return row->key.flags != 0 || row_set_ensure(userdata, &row->key) ? 0 : -ENOMEM;
}

uint64_t breakdown_live_rows(const Breakdown *breakdown) {
    CLEANUP(row_set_done) RowSet keys = {0};

    if (breakdown->has_threads)
        return breakdown_table_rows(breakdown) / howmany(breakdown->rows.columns, GROUP_COLUMNS);
    breakdown_visit(breakdown, note_key, &keys);
    return MIN(row_set_count(&keys), breakdown->max_rows);
}
