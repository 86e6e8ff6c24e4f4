#pragma once

/* A report from history. */

#include "daemon/history/answer/cover.h"
#include "daemon/history/answer/tabulate.h"

/* Fails with "no-history" when nothing was measured in the window. */
int history_report(Archive *archive, const Question *question, Report **ret, Error *error);

/* The rest is for the files that take part. */

typedef struct Window {
    Cover cover;
    Step sum;
    Tabulation table;
} Window;

/* For a window whose cover is planned. */
int window_read(Archive *archive, const Question *question, const Report *report, unsigned sections,
                Window *window);
void window_done(Window *window);

/* A report with the question's keys and the running profile's events, none of which is counted so far. */
int answer_begin(const Question *question, Report **ret);
/* For a negative errno from reading the archive. */
int answer_failed(Archive *archive, int r, Error *error);

/* rows.c: each event's status, the rows and the totals. `before` may be NULL. */
void answer_rows(const Window *window, const Window *before, const Question *question, Report *report);
/* facts.c: the scope's totals, the account, losses and warnings. */
void answer_facts(const Window *window, const Question *question, Report *report);
/* stacks.c */
int answer_stacks(const Window *window, const Question *question, Report *report, Error *error);
/* versus.c. The first says what is compared, and the second then compares one row. */
void versus_describe(const Window *window, const Window *before, const Question *question, Report *report);
void versus_compare(const Window *window, const Window *before, const Entry *entry, Report *report,
                    ReportRow *row);
void versus_rank(Report *report);
