#include "daemon/profile/breakdown.h"

#include <string.h>

#include "daemon/profile/fold.h"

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

uint64_t breakdown_live_rows(const Breakdown *breakdown) {
    const uint64_t in_table = breakdown_table_rows(breakdown);
    uint64_t count = in_table / howmany(breakdown->columns->count, GROUP_COLUMNS);

    FOR_EACH_ROW(row, &breakdown->rows)
        if (row->tag == FOLD_NEVER && (in_table == 0 || !row_table_has(breakdown->table, &row->key)))
            count++;
    return MIN(count, breakdown->spec->max_rows);
}

uint64_t breakdown_bytes(const Breakdown *breakdown) {
    return breakdown->table ? row_table_bytes(breakdown->capacity, breakdown_table_rows(breakdown)) : 0;
}

int breakdown_init(Breakdown *breakdown, const Columns *columns, Arena *arena, unsigned profile,
                   Error *error) {
    const ProfileSpec *spec = columns->spec;

    *breakdown = (Breakdown){
        .engine = columns->engine,
        .spec = spec,
        .columns = columns,
        .header = arena_header(arena),
        .capacity = spec->max_rows * howmany(columns->count, GROUP_COLUMNS),
        .rows.columns = columns->count,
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
    breakdown_plan_sweep(breakdown);
    return row_table_new(breakdown->engine->probe, profile, breakdown->capacity, &breakdown->table, error);
}

void breakdown_done(Breakdown *breakdown) {
    if (breakdown->table)
        row_table_free(breakdown->table);
    row_set_done(&breakdown->rows);
}

void row_from_table(const Columns *columns, const RowKey *key, const Sums *sums, Row *ret) {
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
    FOR_EACH_ROW(row, &breakdown->rows)
        if (r == 0 && (!wanted || wanted[row->key.slot]))
            r = visit(userdata, row);
    return r;
}

void breakdown_set_tag(Breakdown *breakdown, Row *row, uint64_t tag) {
    breakdown->open += (tag == FOLD_NEVER) - (row->tag == FOLD_NEVER);
    row->tag = tag;
}
