#pragma once

#include "client/output/output.h"
#include "lib/report/report.h"

#define NO_HISTOGRAMS "Only rows by syscall have histograms, with no filter and no duration."

/* Bars for the cost of the row's calls: of each event that -e names, or else of the one that stands for cost.
 * Returns how many histograms the row had. */
size_t histograms_print(const Report *report, const ReportRow *row, const Options *options, Output *output);
