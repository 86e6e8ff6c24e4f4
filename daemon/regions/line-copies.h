#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* A statement that a line table places on the wanted line. */
typedef struct LineRow {
    Dwarf_Addr address;
    int column;
    bool follows_same; /* the statement before it has the same line and column */
    bool chosen;
    bool is_dropped; /* with its function, by the linker. Its address counts from 0, and means nothing */
    /* The copy of the function that it belongs to, and the line where that function starts. */
    Dwarf_Off function;
    int function_line;
} LineRow;

/* The rows of one line in one compilation unit, by rising address. */
typedef struct LineRows {
    LineRow *items;
    size_t count;
    const char *file; /* as libdw names it */
    int line;
    bool unit_has_plain_rows; /* rows that begin no statement */
} LineRows;

/* Sets `chosen` in the rows that need a probe. */
void line_rows_choose(LineRows *rows, Dwarf_Die *unit);
