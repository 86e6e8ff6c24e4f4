#include "daemon/profile/row.h"

#include <errno.h>
#include <string.h>

#include "lib/util/macros.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define PLACES_MIN 16

/* The index of a set is probed in a line, and at most three quarters full. A large set's cost is its cache
 * misses, and a chained table such as uthash's has one for every row that it passes. */
typedef struct RowPlace {
    Row *row;
    uint32_t hash;
} RowPlace;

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
    FOR_EACH_ROW(row, set)
        free(row);
    free(set->places);
    *set = (RowSet){.columns = set->columns};
}

size_t row_set_count(const RowSet *set) {
    return set->count;
}

uint32_t row_key_hash(const RowKey *key) {
    uint64_t words[sizeof(RowKey) / sizeof(uint64_t)];
    uint64_t hash = 0;

    memcpy(words, key, sizeof(words));
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        hash = (hash ^ words[i]) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * GOLDEN_RATIO >> 32);
}

/* Where the key is, or the free place where it would go. The set has places. */
static RowPlace *find_place(const RowSet *set, const RowKey *key, uint32_t hash) {
    for (uint32_t i = hash;; i++) {
        RowPlace *place = &set->places[i & (set->n_places - 1)];
        if (!place->row || (place->hash == hash && memcmp(&place->row->key, key, sizeof(RowKey)) == 0))
            return place;
    }
}

void row_set_prefetch(const RowSet *set, uint32_t hash) {
    if (set->count > 0)
        __builtin_prefetch(&set->places[hash & (set->n_places - 1)]);
}

const Row *row_set_guess(const RowSet *set, uint32_t hash) {
    for (uint32_t i = hash; set->count > 0; i++) {
        const RowPlace *place = &set->places[i & (set->n_places - 1)];
        if (!place->row || place->hash == hash)
            return place->row;
    }
    return NULL;
}

static int make_room(RowSet *set) {
    if (set->count < set->n_places / 4 * 3)
        return 0;
    const uint32_t n_places = MAX(2 * set->n_places, PLACES_MIN);
    RowPlace *places = calloc(n_places, sizeof(RowPlace));
    if (!places)
        return -ENOMEM;

    for (uint32_t old = 0; old < set->n_places; old++) {
        if (!set->places[old].row)
            continue;
        uint32_t i = set->places[old].hash;
        while (places[i & (n_places - 1)].row)
            i++;
        places[i & (n_places - 1)] = set->places[old];
    }
    free(set->places);
    set->places = places;
    set->n_places = n_places;
    return 0;
}

static void link_row(RowSet *set, Row *row, RowPlace *place, uint32_t hash) {
    *place = (RowPlace){row, hash};
    row->previous = set->last;
    row->next = NULL;
    *(set->last ? &set->last->next : &set->first) = row;
    set->last = row;
    set->count++;
}

/* Each row that had to pass the hole moves up into it. */
static void unlink_row(RowSet *set, const Row *row) {
    const uint32_t mask = set->n_places - 1;
    uint32_t hole = (uint32_t)(find_place(set, &row->key, row_key_hash(&row->key)) - set->places);

    for (uint32_t i = (hole + 1) & mask; set->places[i].row; i = (i + 1) & mask)
        if (((i - set->places[i].hash) & mask) >= ((i - hole) & mask)) {
            set->places[hole] = set->places[i];
            hole = i;
        }
    set->places[hole].row = NULL;
    *(row->previous ? &row->previous->next : &set->first) = row->next;
    *(row->next ? &row->next->previous : &set->last) = row->previous;
    set->count--;
}

Row *row_set_find(const RowSet *set, const RowKey *key) {
    return set->count > 0 ? find_place(set, key, row_key_hash(key))->row : NULL;
}

Row *row_set_ensure(RowSet *set, const RowKey *key) {
    const uint32_t hash = row_key_hash(key);
    Row *row = set->count > 0 ? find_place(set, key, hash)->row : NULL;
    if (row || make_room(set) < 0)
        return row;

    row = calloc(1, row_bytes(set->columns));
    if (row) {
        row->key = *key;
        link_row(set, row, find_place(set, key, hash), hash);
    }
    return row;
}

void row_set_remove(RowSet *set, Row *row) {
    unlink_row(set, row);
    free(row);
}

Row *row_set_move(RowSet *set, Row *row, const RowKey *key) {
    const uint32_t hash = row_key_hash(key);

    unlink_row(set, row);
    RowPlace *place = find_place(set, key, hash);
    if (place->row) {
        row_add(place->row, row, set->columns, SCALE_PLUS);
        free(row);
    } else {
        row->key = *key;
        row->tag = 0;
        link_row(set, row, place, hash);
    }
    return place->row;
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
