#pragma once

#include "daemon/bpf/probe.h"

/* A profile's finer rows, in the kernel. */
typedef struct RowTable RowTable;

/* Returns 0 or a negative errno, which ends the visit. */
typedef int (*TableVisitor)(void *userdata, const RowKey *key, const Sums *sums);

/* The threads that may still add to their rows, sorted. */
typedef struct Writers {
    uint64_t *threads;
    size_t count;
} Writers;

/* What a table with room for `entries` takes in the kernel when it holds `used`. */
uint64_t row_table_bytes(uint64_t entries, uint64_t used);

int row_table_new(Probe *probe, unsigned profile, uint32_t entries, RowTable **ret, Error *error);
void row_table_free(RowTable *table);

int row_table_visit(const RowTable *table, TableVisitor visit, void *userdata);
bool row_table_has(const RowTable *table, const RowKey *key);
/* Takes a row out. Only for one that nothing is adding to, or what is being added would be lost. */
int row_table_take(RowTable *table, const RowKey *key, Sums *ret);

/* Adds to `writers`, which starts zero. */
int writers_read(const Probe *probe, Writers *writers);
bool writers_contain(const Writers *writers, uint64_t thread);
void writers_done(Writers *writers);
