#pragma once

#include "daemon/bpf/probe.h"

/* A profile's rows by key, in the kernel. */
typedef struct RowTable RowTable;

/* Returns 0 or a negative errno, which ends the visit. */
typedef int (*EntryVisitor)(void *userdata, const RowEntry *entry);

/* What a table with room for `entries` takes in the kernel when it holds `used`. */
uint64_t row_table_bytes(uint64_t entries, uint64_t used);

int row_table_new(Probe *probe, unsigned profile, uint32_t entries, RowTable **ret, Error *error);
void row_table_free(RowTable *table);

/* Sees each row once, whatever is added meanwhile. The visitor must leave the table alone. */
int row_table_visit(const RowTable *table, EntryVisitor visit, void *userdata);
bool row_table_thread_lives(const RowTable *table, uint64_t thread);
/* Has the probe start new rows for all that have no thread. Returns their generation once nothing adds to the
 * older ones, or -EBUSY if something still does. */
int row_table_next_generation(RowTable *table);
/* Takes a row out. Only for one that nothing is adding to, or what is being added would be lost. */
int row_table_take(RowTable *table, const RowKey *key, RowSums *ret);
