#pragma once

/* A profile's rows by key. The probe adds to them in its row table. A sweep moves those that it has finished
 * with into the daemon, where they are folded as they age, so that the table has room for new ones. */

#include "daemon/bpf/row-table.h"
#include "daemon/bpf/stats-map.h"
#include "daemon/store/cgroups.h"
#include "daemon/store/row.h"

/* The members up to `table` are the owner's to set. With no table, only the daemon adds rows. */
typedef struct Breakdown {
    Cgroups *cgroups;
    StatsMap *stats;
    const uint8_t *partners; /* the column that each makes a ratio with */
    uint32_t max_rows;
    bool has_threads;
    bool is_permanent; /* it may run for months, so rows are also folded by age */
    RowSet rows;       /* the daemon's */
    RowTable *table;

    RowSet callers; /* the rows by fold_caller_key(), as far as history has them */
    uint64_t taken; /* rows that were moved out of the table */
    uint64_t sweep_at;
    /* As of the last sweep. */
    uint64_t swept_ns;
    uint64_t sweep_duration_ns;
    uint64_t table_full;
} Breakdown;

/* Returns 0 or a negative errno, which ends the visit. */
typedef int (*RowVisitor)(void *userdata, const Row *row);

void breakdown_done(Breakdown *breakdown);
/* One key may come more than once. */
int breakdown_visit(const Breakdown *breakdown, RowVisitor visit, void *userdata);

/* The kernel has a row for each group of columns. */
uint32_t breakdown_capacity(const Breakdown *breakdown);
uint64_t breakdown_table_rows(const Breakdown *breakdown);
/* Those that may still grow, each key once, but no more than `max_rows`. */
uint64_t breakdown_live_rows(const Breakdown *breakdown);
uint64_t breakdown_bytes(const Breakdown *breakdown);

/* The daemon's row takes in all groups and generations, and has the cgroup's identity. */
void breakdown_row_from_table(const Breakdown *breakdown, const RowKey *key, const RowSums *row, Row *ret);
