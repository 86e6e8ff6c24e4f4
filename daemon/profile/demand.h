#pragma once

/* Measure=auto: choosing for each syscall the share to measure. The unit of cost is a window, the two
 * readings around a call; each switch inside a measured call costs about as much again. */

#include "daemon/store/row.h"

/* Rates are taken over no less than this, so a short burst is not sampled as if it went on. */
#define CONTROL_SECONDS 0.1

/* One site of one profile. Zero is a site that has had no calls. */
typedef struct Demand {
    double rate;      /* calls a second, to plan for */
    double recent;    /* their moving average, which carries over the gap between two bursts */
    double windows;   /* a measured call */
    double deviation; /* of a call's CPU time */
    uint16_t period;
    /* The sums when the present interval began. */
    double calls;
    Weighted sum;
    Column time;
} Demand;

/* Takes in a site's sums, `seconds` into the interval. One that has lasted CONTROL_SECONDS ends here.
 * `burst` says that the probe has just sent NOTIFY_BURST, so whatever is new came at the end of the interval.
 */
void demand_update(Demand *demand, const Row *row, double seconds, bool burst);

/* Sets each period, within `budget` windows a second. Half of that is shared equally, so that a rare call is
 * always measured. The rest goes where it reduces the error of the whole CPU time most. Returns the windows a
 * second that this comes to. */
double demands_plan(Demand *const *demands, size_t count, double budget);
