#pragma once

#include "lib/report/report.h"

/* The frames of a stack that is read from a file. */
#define REPORT_FRAMES_MAX 256

/* Sorts a report's stacks by their paths, adds up those that are alike, and sets the sums. Whoever fills them
 * in calls this last. */
void stacks_normalize(Report *report);

/* A stack's path is its root, its frames, and for a sleep "[woken by NAME]". NULL past the end. */
const char *stack_step(const ReportStack *stack, size_t depth);
