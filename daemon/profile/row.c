#include "daemon/profile/row.h"

#include "common/macros.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
/* The length of a chain at which a table grows. In a large set each step along one is a cache miss, and
 * uthash's 10 leaves three or four rows to a bucket. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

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
    Row *row = set->first;

    HASH_CLEAR(hh, set->first);
    while (row) {
        Row *next = row_next(row);
        free(row);
        row = next;
    }
}

size_t row_set_count(const RowSet *set) {
    return HASH_COUNT(set->first);
}

/* uthash's own functions go byte by byte. */
static unsigned key_hash(const RowKey *key) {
    uint64_t words[sizeof(RowKey) / sizeof(uint64_t)];
    uint64_t hash = 0;

    memcpy(words, key, sizeof(words));
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        hash = (hash ^ words[i]) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return (unsigned)(hash * GOLDEN_RATIO >> 32);
}

static Row *find_hashed(const RowSet *set, const RowKey *key, unsigned hash) {
    Row *row = NULL;
    HASH_FIND_BYHASHVALUE(hh, set->first, key, sizeof(RowKey), hash, row);
    return row;
}

Row *row_set_find(const RowSet *set, const RowKey *key) {
    return find_hashed(set, key, key_hash(key));
}

Row *row_set_ensure(RowSet *set, const RowKey *key) {
    const unsigned hash = key_hash(key);
    Row *row = find_hashed(set, key, hash);
    if (row)
        return row;

    row = calloc(1, offsetof(Row, columns) + set->columns * sizeof(Column));
    if (!row)
        return NULL;
    row->key = *key;
    HASH_ADD_BYHASHVALUE(hh, set->first, key, sizeof(RowKey), hash, row);
    if (!row->hh.tbl) {
        free(row);
        return NULL;
    }
    return row;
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
