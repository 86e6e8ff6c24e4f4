#pragma once

#include "client/output.h"
#include "client/report.h"

/* The words around a report's figures. */

typedef struct Heading {
    char *const *command; /* stands for the profile's name and its scope; may be NULL */
    bool unnamed;         /* the profile is the client's own, and its name means nothing to a person */
    bool of_interval;     /* it starts with the time */
} Heading;

/* "default · 2h 14m · all processes · measured 38% · lost 0" */
void heading_print(const Report *report, const Heading *heading, Output *output);
/* Why events are not counted, once for each cause, and the daemon's warnings. Both may be NULL. */
void caveats_collect(const json_object *events, const json_object *warnings, StringList *lines);
/* Shows those that are not in `said`, and adds them to it. Beside JSON or CSV they go to standard error,
 * unless that is where the data goes. */
void caveats_print(const json_object *events, const json_object *warnings, StringList *said, Output *output);
/* What the marks in a table mean, and what it leaves out. */
void legend_print(const Report *report, Output *output);

/* Of the member "lost". Each kind of loss that has happened gets a line that starts with `lead`. */
double losses_sum(const json_object *lost);
void losses_print(const json_object *lost, const char *lead, Output *output);
