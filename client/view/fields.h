#pragma once

#include "client/options.h"
#include "client/view/cells.h"

/* Which figures a table of rows shows, and which of them matter most. */

typedef struct FieldInput FieldInput;

typedef struct RowField {
    Title title;
    unsigned rank;
    bool asked; /* for with -e */
    Figure (*figure)(const FieldInput *input);
    size_t event;
} RowField;

#define ROW_FIELDS_MAX (4 * REPORT_EVENTS_MAX)

typedef struct RowFields {
    RowField items[ROW_FIELDS_MAX];
    size_t count;
} RowFields;

/* `rows` is the report's rows or its regions. Of the options it heeds -e, --sort and -I. */
void row_fields_choose(const Report *report, const RowList *rows, const Options *options, RowFields *ret);
Figure row_field_cell(const RowField *field, const Report *report, const ReportRow *row);
/* The event that SHARE is of, or -1 when none is counted. */
int rows_cost_event(const Report *report);
