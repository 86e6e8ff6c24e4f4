#pragma once

/* From sums to the figures of a report. NAN is a figure that is not known. */

#include "daemon/store/row.h"

/* From fewer drawn calls there is no interval. Where no timer bounds what they miss it takes far more, since
 * costs have heavy tails. */
#define SAMPLES_FOR_INTERVAL 20
#define SAMPLES_FOR_INTERVAL_UNTIMED 1000

typedef struct Value {
    bool present;
    double total;
    double mean;
    double raw_total;
    double coverage;
} Value;

/* The calls of a site's row that have ended and were not lost. */
double row_finished(const Row *row);
/* Whether sampling left any of a site's calls or timeslices out. */
bool row_is_sampled(const Row *row);
/* What makes the weights of a site's row add up to its exact count, or for timeslices to their run time. The
 * calls that the weights lack, or have too many, cost what the drawn calls did: a call that was singled out
 * says nothing about them. `lifetime` is the site's row since the start, for a time in which none was drawn.
 */
Factors row_factors(const Row *row, const Row *lifetime, unsigned columns);

/* For a row whose weights have been scaled by those. */
Value row_value(const Row *row, unsigned column);
/* Over the calls in which both were valid. */
double row_ratio(const Row *row, unsigned numerator, unsigned denominator);
/* The half-width of the 95% interval that sampling puts on the mean of a site's row, before scaling.
 * `scope_ns` is the CPU time that the whole scope had. */
double row_sampling_error(const Row *row, unsigned column, double scope_ns);

/* The same on the total of a row of timer samples. `period_ns` stands in for theirs where there are none. */
double timer_error(const Column *time, double period_ns);

/* The smallest value of a histogram's bucket, and so the end of the one before it. */
double bucket_low(unsigned bucket);
/* Within a bucket it interpolates, and it keeps to the smallest and largest values that were seen. */
double histogram_quantile(const double weights[HISTOGRAM_BUCKETS], double share, double min, double max);
