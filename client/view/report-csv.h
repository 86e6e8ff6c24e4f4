#pragma once

#include "client/output/output.h"
#include "lib/report/report.h"

/* A record for each row and each region. The columns depend on the keys and the events alone, so intervals
 * share one header. `with_window` adds each interval's start and length. */
int report_print_csv(const Report *report, bool with_window, Output *output, Error *error);
