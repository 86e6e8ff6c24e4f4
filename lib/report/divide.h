#pragma once

#include "lib/report/report.h"

/* Makes the counts, the totals and the accounts those of one of `operations`, and notes that number in `per`.
 * It replaces an earlier division. Histograms, stacks and `lost` stay those of the whole run. */
void report_divide(Report *report, double operations);
