#pragma once

/* Where a report came from. The client adds it, so that the daemon never holds or serves it. */

#include "client/options.h"
#include "lib/report/report.h"

/* Sets `command`, `boot` and `delay`. */
int origin_record(Report *report, const Options *options, Error *error);
/* Adds `boot` to a report in JSON. */
int origin_record_in_text(Buffer *reply, Error *error);
