#pragma once

#include "client/output/format.h"
#include "client/top/view.h"

#define COLUMNS_MAX (2 * REPORT_EVENTS_MAX + 8)

typedef struct ListColumn {
    ColumnId id;
    unsigned rank; /* the highest go first when the screen is narrow; 0 stays */
    char title[48];
} ListColumn;

typedef struct ColumnList {
    ListColumn items[COLUMNS_MAX];
    size_t count;
} ColumnList;

/* Every column that the report has figures for, from left to right. */
void columns_list(const Report *report, const View *view, ColumnList *ret);
/* The place of the column that the view sorts by, or the count when it has none such. */
size_t columns_find_sorted(const ColumnList *columns, const View *view);
/* --sort's text. */
int column_parse(const Report *report, const char *text, ColumnId *ret, Error *error);

/* NAN when the row has no such figure. */
double column_value(ColumnId id, const Data *data, const Usage *usage);
Figure column_text(ColumnId id, const Data *data, const View *view, const Usage *usage);
/* Sets `shown` from `usage`, and keeps the selection on its row. Returns 0 or -ENOMEM. */
int rows_arrange(Data *data, View *view);
