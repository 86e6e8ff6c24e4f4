#pragma once

/* Sums as the daemon keeps them: doubles, which never wrap and can be scaled and subtracted. */

#define HASH_NONFATAL_OOM 1
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uthash.h>

#include "bpf/shared/stats.h"

/* Empties a hash whose items came from malloc(). */
#define HASH_FREE_ALL(head)                          \
    do {                                             \
        __typeof__(head) item_ = (head);             \
        HASH_CLEAR(hh, head);                        \
        while (item_) {                              \
            __typeof__(head) next_ = item_->hh.next; \
            free(item_);                             \
            item_ = next_;                           \
        }                                            \
    } while (0)

/* RowKey.flags */
enum {
    ROW_EXITED = 1 << 0, /* folded from threads that are gone */
    ROW_OTHER =
        1 << 1, /* what found no row or was folded that far; only its site, and maybe its cgroup, is known */
    ROW_HAS_OP = 1 << 2, /* in a report: `op` is that of the site's call */
    ROW_SERIES = 1 << 3, /* in a HighWater: of a series of /metrics */
};

/* Exact in a site's row. In a row by key they are sums of weights. */
typedef struct Calls {
    double calls;
    double errors;
    double interrupted;
    double denied;
    double lost;
    double in_flight;
    double unchosen; /* left unmeasured by call sampling */
    double runtime;  /* of timeslices */
} Calls;

/* Sums over the measured calls, each times its weight. */
typedef struct Weighted {
    double weight;
    double switches;
    double bytes;
    double runnable; /* net ns */
    double
        excess_weight; /* the sum of w(w - 1). It is the weight of the other excess sums, and of `squares` */
    double excess_bytes;
    double excess_timer; /* ns */
} Weighted;

/* The part of a row that is scaled to make up the exact count: the calls that stand for others. All of a row
 * of timeslices is, and all of what found no row. */
typedef struct Drawn {
    double weight;
    double errors; /* in a row by key */
    double interrupted;
    double switches;
    double bytes;
    double runnable;
} Drawn;

typedef struct DrawnColumn {
    double weight;
    double raw;
    double bias;
    double lone;
} DrawnColumn;

/* Weighted sums of one column, over the calls in which it was valid. */
typedef struct Column {
    double weight;
    double raw;
    double bias;
    double lone; /* the net sum over the calls in which its partner was not valid */
    double excess;
    double squares;
    DrawnColumn drawn;
} Column;

typedef struct Row {
    UT_hash_handle hh;
    RowKey key;
    uint64_t tag; /* for the owner of the set */
    double measured;
    Calls count;
    Weighted sum;
    Drawn drawn;
    Column columns[SOURCES_MAX]; /* in a set, only as many as the set has are allocated */
} Row;

/* Rows by key, in the order in which they came. Start with {.columns = N}. */
typedef struct RowSet {
    Row *first;
    unsigned columns;
} RowSet;

/* The body may remove the row. */
#define FOR_EACH_ROW(row, set) \
    for (Row * (row) = (set)->first, *next_ = row_next(row); (row); (row) = next_, next_ = row_next(next_))

static inline Row *row_next(const Row *row) {
    return row ? row->hh.next : NULL;
}

/* For the drawn part of a site's rows, so that they stand for all of its calls; see row_factors(). */
typedef struct Factors {
    double calls; /* and weights, and biases */
    double bytes;
    double columns[SOURCES_MAX];
} Factors;

/* How much of one row goes into another. */
typedef struct Scale {
    double sign;
    const Factors *factors; /* NULL is 1 for all */
    bool has_exact_counts;  /* which the factors leave alone */
} Scale;

#define SCALE_PLUS ((Scale){.sign = 1})
#define SCALE_MINUS ((Scale){.sign = -1})

void row_add(Row *row, const Row *more, unsigned columns, Scale scale);
/* Makes all of the row its drawn part. */
void row_mark_drawn(Row *row, unsigned columns);

/* The part of a Row that is in use. */
static inline size_t row_bytes(unsigned columns) {
    return offsetof(Row, columns) + columns * sizeof(Column);
}

static inline size_t row_set_count(const RowSet *set) {
    return HASH_COUNT(set->first);
}

void row_set_done(RowSet *set);
Row *row_set_find(const RowSet *set, const RowKey *key);
/* Makes an empty row if there is none. NULL when out of memory. */
Row *row_set_ensure(RowSet *set, const RowKey *key);
void row_set_remove(RowSet *set, Row *row);
/* Adds a row to the one with the given key, and returns that. NULL when out of memory. */
Row *row_set_add(RowSet *set, const RowKey *key, const Row *more, Scale scale);
int row_set_add_all(RowSet *set, const RowSet *more, Scale scale);
