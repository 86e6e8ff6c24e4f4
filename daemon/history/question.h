#pragma once

#include "daemon/history/archive.h"
#include "daemon/report/query.h"
#include "lib/util/wall-time.h"

/* The keys that history has. */
#define HISTORY_KEYS                                                                        \
    (KEY_BIT(KEY_SYSCALL) | KEY_BIT(KEY_RESULT) | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_CGROUP) | \
     KEY_BIT(KEY_CONTAINER))

typedef enum Versus {
    VERSUS_NONE,
    VERSUS_PREVIOUS,
    VERSUS_BOOT,
} Versus;

/* A query to history, with all that the worker needs of the running profile. */
typedef struct Question {
    ReportQuery query; /* its cgroups are in their normal form */
    int64_t from_ms;   /* 0 is as early as there is */
    int64_t to_ms;
    Versus versus;
    bool shows_who;                 /* in the scope */
    bool chosen[REPORT_EVENTS_MAX]; /* of the source's events */
    Ratios ratios;                  /* between those, by their places in a report */
    Source source;
    Step open; /* from the last stored step to now; 0 ms long unless the window takes it in */
} Question;

/* Returns 0 if the profile's live totals can answer, unless `always`; 1 if history must. The question then
 * lacks its source and open step, and points into the query. It needs question_done() in any case. */
int question_init(Question *question, Profile *profile, const ReportQuery *query, Versus versus, bool always,
                  Error *error);
void question_done(Question *question);

/* The keys that it splits or filters by. */
KeyMask question_keys(const Question *question);
/* What must be read for its rows, and for all of its report. */
unsigned question_row_sections(const Question *question);
unsigned question_sections(const Question *question);
