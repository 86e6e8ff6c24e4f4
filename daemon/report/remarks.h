#pragma once

/* What reports from the live totals and from history both say. */

#include "lib/report/report.h"

/* Warns of skipped probes, and notes what a measurement takes in. */
void remark_on_measuring(Report *report);
/* A waker as a reader may see it who is told no command. */
const char *waker_in_public(const char *waker);
