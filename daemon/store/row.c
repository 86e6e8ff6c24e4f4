#include "daemon/store/row.h"

#include <errno.h>

static void add_doubles(double *sum, const double *more, size_t bytes, double factor) {
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        sum[i] += more[i] * factor;
}

void row_add(Row *row, const Row *more, unsigned columns, Scale scale) {
    row->measured += more->measured * scale.measured;
    add_doubles((double *)&row->count, (const double *)&more->count, sizeof(Calls), scale.count);
    add_doubles((double *)&row->sum, (const double *)&more->sum, sizeof(Weighted), scale.sum);
    add_doubles((double *)row->columns, (const double *)more->columns, columns * sizeof(Column), scale.sum);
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
