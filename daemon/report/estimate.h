#pragma once

/* From sums to the figures of a report. NAN is a figure that is not known. */

#include "daemon/store/row.h"

/* Costs have heavy tails: from fewer samples, a 95% interval holds the truth far less often than that. */
#define SAMPLES_FOR_INTERVAL 1000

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
/* What makes the weights of a site's row add up to its exact count, or for timeslices to their run time. */
double row_factor(const Row *row);

/* For a row whose weights have been scaled by that factor. */
Value row_value(const Row *row, unsigned column);
/* Over the calls in which both were valid. */
double row_ratio(const Row *row, unsigned numerator, unsigned denominator);
/* The half-width of the 95% interval that sampling puts on the mean of a site's row, before scaling. */
double row_sampling_error(const Row *row, unsigned column);

/* The smallest value of a histogram's bucket, and so the end of the one before it. */
double bucket_low(unsigned bucket);
/* Within a bucket it interpolates, and it keeps to the smallest and largest values that were seen. */
double histogram_quantile(const double weights[HISTOGRAM_BUCKETS], double share, double min, double max);
