#pragma once

/* The sums that will be a report's rows, while they are being added up. */

#include "daemon/store/row.h"
#include "lib/report/keys.h"

typedef struct ErrnoCount {
    uint32_t number; /* 0 stands for those that the probe does not distinguish */
    double calls;
} ErrnoCount;

typedef struct TableRow {
    Row *sums;    /* scaled; its key holds only what was asked for */
    uint32_t tid; /* as the viewer knows them; 0 is unknown */
    uint32_t pid;
    char comm[COMM_SIZE];
    uint32_t comm_rank; /* the name of the highest rank stands for a thread or a process */
    bool is_whole_site; /* so the site's histograms and sampling error are its own */
    bool is_named;      /* by the reader, so it is shown even if nothing happened */
    bool estimated;
    bool has_bytes;
    bool lacks_errnos;
    ErrnoCount *errnos;
    size_t n_errnos;
} TableRow;

/* Start with {.sums.columns = N, .keys = ...}. */
typedef struct Table {
    KeyMask keys;
    RowSet sums; /* a Row's tag is its index in `rows` + 1 */
    TableRow *rows;
    size_t count;
    size_t capacity;
} Table;

/* Makes the row if there is none. NULL when out of memory. It moves at the next call. */
TableRow *table_row(Table *table, const RowKey *key);
int table_row_add_errno(TableRow *row, uint32_t number, double calls);
void table_clear(Table *table);
