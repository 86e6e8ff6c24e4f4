#include "daemon/store/row.h"

#include <errno.h>

static void add_doubles(double *sum, const double *more, size_t bytes, double factor) {
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        sum[i] += more[i] * factor;
}

void row_add(Row *row, const Row *more, unsigned columns, Scale scale) {
    const Factors *factors = scale.factors;
    const double calls = scale.sign * (factors ? factors->calls : 1);

    row->measured += more->measured * scale.sign;
    add_doubles((double *)&row->count, (const double *)&more->count, sizeof(Calls),
                scale.has_exact_counts ? scale.sign : calls);
    add_doubles((double *)&row->sum, (const double *)&more->sum, sizeof(Weighted), scale.sign);
    if (factors) {
        const double waits = scale.sign * (factors->columns[COLUMN_WALL_TIME] - 1);
        row->sum.weight += more->sum.weight * (calls - scale.sign);
        row->sum.bytes += more->sum.bytes * scale.sign * (factors->bytes - 1);
        row->sum.switches += more->sum.switches * waits;
        row->sum.runnable += more->sum.runnable * waits;
    }
    for (unsigned i = 0; i < columns; i++) {
        const double weight = row->columns[i].weight + more->columns[i].weight * calls;
        add_doubles((double *)&row->columns[i], (const double *)&more->columns[i], sizeof(Column),
                    scale.sign * (factors ? factors->columns[i] : 1));
        row->columns[i].weight = weight;
    }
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
