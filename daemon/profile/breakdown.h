#pragma once

/* A profile's finer rows. Those of live threads are in the kernel's table. A sweep moves the others into the
 * daemon, where they are folded as they age, so that the table has room for new ones. */

#include "daemon/bpf/row-table.h"
#include "daemon/profile/columns.h"
#include "daemon/profile/marks.h"

typedef struct Breakdown {
    Engine *engine;
    const ProfileSpec *spec;
    const Columns *columns;
    ArenaHeader *header;
    uint32_t records;
    uint32_t capacity;
    RowTable *table; /* NULL when the profile records no key */
    RowSet rows;     /* the daemon's */
    uint32_t open;   /* those of them that may still grow: their tag is FOLD_NEVER */
    uint64_t taken;  /* rows that were moved out of the table */
    /* As of the last sweep. */
    uint64_t swept_ns;
    uint64_t sweep_duration_ns;
    uint64_t table_full;
} Breakdown;

/* Returns 0 or a negative errno, which ends the visit. */
typedef int (*RowVisitor)(void *userdata, const Row *row);

/* The keys that a profile with this spec can give. */
KeyMask spec_keys(const ProfileSpec *spec);

int breakdown_init(Breakdown *breakdown, const Columns *columns, Arena *arena, unsigned profile,
                   Error *error);
void breakdown_done(Breakdown *breakdown);

/* Visits the rows of the slots that are `wanted` (NULL: all). One key may come more than once. */
int breakdown_visit(const Breakdown *breakdown, const bool wanted[SLOTS], RowVisitor visit, void *userdata);

/* Those that may still grow, each key once, but no more than `max_rows`. */
uint64_t breakdown_live_rows(const Breakdown *breakdown);
/* In the kernel. */
uint64_t breakdown_table_rows(const Breakdown *breakdown);
uint64_t breakdown_bytes(const Breakdown *breakdown);

/* The kernel has a row for each group of columns and each set of them that was valid; here they are one. */
void row_from_table(const Columns *columns, const RowKey *key, const Sums *sums, Row *ret);
void breakdown_set_tag(Breakdown *breakdown, Row *row, uint64_t tag);

/* In sweep.c. */
void breakdown_plan_sweep(Breakdown *breakdown);
bool breakdown_needs_sweep(const Breakdown *breakdown, uint64_t now_ns);
int breakdown_sweep(Breakdown *breakdown, const Marks *marks);
