#pragma once

/* From a step's sums to the rows that a question asks for. */

#include "daemon/history/question.h"

/* A row's key has all of RowField, with "" for those that were not asked for, and then this, which is "" or
 * REPORT_OTHER. */
#define FIELD_OTHER ROW_FIELDS

/* Start with tabulation_init(). */
typedef struct Tabulation {
    Figures rows;
    double all[WIDTH_MAX];     /* the syscalls that were asked for, before the filters */
    double unnamed[WIDTH_MAX]; /* of those, what has no caller, if callers were needed */
    double sum[WIDTH_MAX];     /* of the rows */
} Tabulation;

void tabulation_init(Tabulation *table, size_t n_events);
void tabulation_done(Tabulation *table);
int tabulate(const Step *step, const Question *question, Tabulation *table);
/* Whether anything happened in it. */
bool tabulation_shows(const Tabulation *table, const Entry *row);

/* Whether the query's set has the call of that name and ABI. */
bool call_is_asked(const ReportQuery *query, const char *name, const char *abi);
/* Gives a report's row the keys of one of the table's. */
void row_take_keys(Report *report, const Entry *entry, ReportRow *row);
/* The total of an event, with the calls that lack it made up from the others. NAN if all lack it. */
double row_total(const double *row, size_t slot);
