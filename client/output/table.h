#pragma once

#include "client/output/output.h"

typedef enum ColumnKind {
    COLUMN_TEXT,   /* to the left; may be cut short; in CSV, never a formula */
    COLUMN_NUMBER, /* to the right */
} ColumnKind;

/* A column's rank: those with the highest go first when the table is too wide, the rightmost among equals. */
#define COLUMN_KEEP 0U

typedef struct Column {
    char *title;
    ColumnKind kind;
    unsigned rank;
    size_t width;
    bool dropped;
    bool keeps_ends; /* its text is cut short in the middle */
    bool tied;       /* the column before it goes when it does */
} Column;

/* Zero is an empty table. Add all columns, then the cells row by row. Titles and cells are made inert.
 * Running out of memory is reported by table_print(). */
typedef struct Table {
    Column *columns;
    size_t n_columns;
    Buffer cells; /* each ends in a NUL */
    size_t n_cells;
    size_t n_dropped; /* set by table_print() */
} Table;

void table_done(Table *table);
PRINTF_LIKE(4, 5) void table_add_column(Table *table, ColumnKind kind, unsigned rank, const char *title, ...);
/* NULL is an empty cell. */
void table_add(Table *table, const char *text);
PRINTF_LIKE(2, 3) void table_printf(Table *table, const char *format, ...);

/* As CSV or Markdown, with every column, if that is the output's format. Otherwise aligned, and no wider than
 * the output: it drops columns by rank, then cuts text short. */
int table_print(Table *table, Output *output, Error *error);
