#pragma once

/* What a report from history adds, in local time. */

#include "client/output/format.h"
#include "client/output/output.h"
#include "lib/report/report.h"

/* "14:32:10", or "12-30 14:32:10" if that is not today. NULL gives "-". */
Figure format_local_time(const char *iso);
/* "14:30:00 to 14:35:00" */
void history_add_window(Buffer *line, const char *start, const char *end);
/* Its gaps and changes, and the window that it is compared with. */
void history_print_context(const Report *report, Output *output);
void history_print_legend(const Report *report, Output *output);
