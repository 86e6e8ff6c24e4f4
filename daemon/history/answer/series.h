#pragma once

/* History as evenly spaced points, for charts. */

#include "daemon/history/question.h"

#define SERIES_LINES_DEFAULT 8
#define SERIES_LINES_MAX 64
#define SERIES_POINTS_DEFAULT 750
#define SERIES_POINTS_MAX 1500

/* `event` is the name of one of the running profile's, or NULL for the cost. `step_ms` is a tier's, or 0. The
 * query's limit is the number of lines. */
int history_series(Archive *archive, const Question *question, const char *event, int64_t step_ms,
                   Buffer *reply, Error *error);
