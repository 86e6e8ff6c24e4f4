#include "daemon/store/row.h"

#include <errno.h>

static void add_doubles(double *sum, const double *more, size_t bytes, double factor) {
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        sum[i] += more[i] * factor;
}

static void add_scaling(Row *row, const Row *more, unsigned columns, Scale scale) {
    const Factors *factors = scale.factors;
    const double calls = scale.sign * (factors->calls - 1);
    const double waits = scale.sign * (factors->columns[COLUMN_WALL_TIME] - 1);

    if (!scale.has_exact_counts) {
        row->count.calls += more->drawn.weight * calls;
        row->count.errors += more->drawn.errors * calls;
        row->count.interrupted += more->drawn.interrupted * calls;
    }
    row->sum.weight += more->drawn.weight * calls;
    row->sum.bytes += more->drawn.bytes * scale.sign * (factors->bytes - 1);
    row->sum.switches += more->drawn.switches * waits;
    row->sum.runnable += more->drawn.runnable * waits;
    for (unsigned i = 0; i < columns; i++) {
        const DrawnColumn *drawn = &more->columns[i].drawn;
        const double cost = scale.sign * (factors->columns[i] - 1);
        row->columns[i].weight += drawn->weight * calls;
        row->columns[i].raw += drawn->raw * cost;
        row->columns[i].bias += drawn->bias * calls;
        row->columns[i].lone += drawn->lone * cost;
    }
}

void row_add(Row *row, const Row *more, unsigned columns, Scale scale) {
    row->measured += more->measured * scale.sign;
    add_doubles((double *)&row->count, (const double *)&more->count, sizeof(Calls), scale.sign);
    add_doubles((double *)&row->sum, (const double *)&more->sum, sizeof(Weighted), scale.sign);
    add_doubles((double *)&row->drawn, (const double *)&more->drawn, sizeof(Drawn), scale.sign);
    add_doubles((double *)row->columns, (const double *)more->columns, columns * sizeof(Column), scale.sign);
    if (scale.factors)
        add_scaling(row, more, columns, scale);
}

void row_mark_drawn(Row *row, unsigned columns) {
    row->drawn = (Drawn){.weight = row->sum.weight,
                         .errors = row->count.errors,
                         .interrupted = row->count.interrupted,
                         .switches = row->sum.switches,
                         .bytes = row->sum.bytes,
                         .runnable = row->sum.runnable};
    for (Column *column = row->columns; column < row->columns + columns; column++)
        column->drawn = (DrawnColumn){column->weight, column->raw, column->bias, column->lone};
}

void row_set_done(RowSet *set) {
    HASH_FREE_ALL(set->first);
}

Row *row_set_find(const RowSet *set, const RowKey *key) {
    Row *row;
    HASH_FIND(hh, set->first, key, sizeof(RowKey), row);
    return row;
}

Row *row_set_ensure(RowSet *set, const RowKey *key) {
    Row *row = row_set_find(set, key);
    if (row || !(row = calloc(1, row_bytes(set->columns))))
        return row;

    row->key = *key;
    HASH_ADD(hh, set->first, key, sizeof(RowKey), row);
    if (row->hh.tbl)
        return row;
    free(row);
    return NULL;
}

void row_set_remove(RowSet *set, Row *row) {
    HASH_DEL(set->first, row);
    free(row);
}

Row *row_set_add(RowSet *set, const RowKey *key, const Row *more, Scale scale) {
    Row *row = row_set_ensure(set, key);
    if (row)
        row_add(row, more, set->columns, scale);
    return row;
}

int row_set_add_all(RowSet *set, const RowSet *more, Scale scale) {
    FOR_EACH_ROW(row, more)
        if (!row_set_add(set, &row->key, row, scale))
            return -ENOMEM;
    return 0;
}
