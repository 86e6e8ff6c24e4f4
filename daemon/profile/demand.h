#pragma once

/* Measure=auto: choosing for each syscall the share to measure. The unit of cost is a window, the two
 * readings around a call; each switch inside a measured call costs about as much again. */

#include "daemon/store/row.h"

/* Of each syscall, whatever the budget. */
#define MEASURED_PER_SECOND_MIN 1000.0
/* Rates are taken over no less than this, so a short burst is not sampled as if it went on. */
#define CONTROL_SECONDS 0.1

/* One site of one profile. Zero is a site that has had no calls. */
typedef struct Demand {
    double rate;    /* calls a second */
    double windows; /* a measured call */
    uint16_t period;
    /* The sums when the present interval began. */
    double calls;
    double weight;
    double switches;
} Demand;

/* Takes in a site's sums, `seconds` into the interval. One that has lasted CONTROL_SECONDS ends here.
 * `burst` says that the probe has just sent NOTIFY_BURST, so whatever is new came at the end of the interval.
 */
void demand_update(Demand *demand, const Row *row, double seconds, bool burst);

/* Sets each period, sharing `budget` windows a second equally among those that want more than their share.
 * Returns the windows a second that this comes to. */
double demands_plan(Demand *const *demands, size_t count, double budget);
