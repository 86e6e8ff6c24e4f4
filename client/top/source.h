#pragma once

#include "client/link/own-profile.h"
#include "lib/report/report.h"

/* Where top's reports come from: a running daemon's profile, narrowed by the options, or else a profile
 * of its own in a private daemon, whose scope they are. It must not be moved once it is open. */
typedef struct Source {
    Connection connection;
    OwnProfile own;
    const char *profile;
    Options filters; /* borrows from the command line */
} Source;

/* What is asked for beyond the filters. */
typedef struct Question {
    Key by;
    const ReportRow *within; /* only the calls of this row, whose key is `within_key`; may be NULL */
    Key within_key;
    const char *sort;
    size_t limit;
    bool histograms;
    bool stacks;
} Question;

int source_open(Source *source, const Options *options, Error *error);
/* Safe on a zeroed source. */
void source_done(Source *source);
int source_fetch(const Source *source, const Question *question, Report **ret, Error *error);
