#pragma once

/* Measure=none: the timer's samples as a profile's rows. Each goes in like a call, or a timeslice, that took
 * the timer's period, so that marks, history and rows by key work as they do for other profiles. The report
 * then leaves out what only looks like a count. */

#include "daemon/store/stacks.h"

/* Zero adds to nothing. */
typedef struct TimerRows {
    RowSet *by_site;
    RowSet *by_key; /* may be NULL */
} TimerRows;

/* What a profile with these keys in its spec can record from samples. */
KeyMask timer_rows_keys(KeyMask keys);
void timer_rows_add(const TimerRows *rows, const StackKey *key, StackAmount amount);
