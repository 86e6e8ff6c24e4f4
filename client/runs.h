#pragma once

#include "client/options.h"
#include "client/report.h"

/* The reports of `stat -r`. Zero is none. */
typedef struct Runs {
    Report **reports;
    size_t count;
} Runs;

void runs_done(Runs *runs);
/* Takes the report over, even when it fails. */
int runs_add(Runs *runs, Report *report, Error *error);
/* One report of the means of one or more runs, in the order of --sort and cut to --limit. */
int runs_merge(const Runs *runs, const Options *options, Report **ret, Error *error);
