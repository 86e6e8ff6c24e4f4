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
/* How much the weights of a site's row lack of its exact count, or for timeslices of their run time. It is
 * negative if they have too much. */
double row_shortfall(const Row *row);
/* Gives the drawn calls of a site's row the same share of missing counters as the whole. */
void row_complete_drawn(Row *row, unsigned columns);
/* What makes up the shortfall. Those calls cost what the drawn calls did, and were made by their callers: a
 * call that stands only for itself says nothing about them. */
Factors row_factors(const Row *row, unsigned columns);
/* The sums of the shortfall in a time in which no call was drawn, so that nobody is known to have made it. It
 * costs what the drawn calls of `lifetime` did, the site's row since the start. False if it has no cost. */
bool row_unclaimed(const Row *row, const Row *lifetime, unsigned columns, Row *ret);

/* For a row whose weights have been scaled by row_factors(). */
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
