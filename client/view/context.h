#pragma once

#include "client/output/output.h"
#include "lib/report/report.h"

/* The words around a report's figures. */

typedef struct Heading {
    char *const *command; /* stands for the profile's name and its scope; may be NULL */
    bool unnamed;         /* the profile is the client's own, and its name means nothing to a person */
    bool of_interval;     /* it starts with the time */
} Heading;

/* "default · 2h 14m · all processes · measured 38% · lost 0" */
void heading_print(const Report *report, const Heading *heading, Output *output);
/* Says why events are not counted, once for each cause, and gives the daemon's warnings: those that are not
 * in `said`, to which it adds them. Beside JSON or CSV they go to standard error, unless that is where the
 * data goes. */
void caveats_print(const Report *report, StringList *said, Output *output);
/* What the marks in a table mean, and what it leaves out. */
void legend_print(const Report *report, Output *output);
/* A line for each cause of a lost measurement, which starts with `prefix`. */
void losses_print(const ReportLost *lost, const char *prefix, Output *output);
const char *no_rows_text(const Report *report);
