#pragma once

/* A t-test on pairs that may be looked at after every pair, and stopped whenever it suits. */

#include <stddef.h>

/* Zero is no pairs. */
typedef struct PairSums {
    double count;
    double mean_a;
    double mean_b;
    double squares_a; /* these three are of the distances from the means */
    double squares_b;
    double products;
} PairSums;

/* A pair with a NAN in it is left out. */
void pair_sums_add(PairSums *sums, double a, double b);
/* The standard error of the mean of b - factor * a. NAN with fewer than two pairs. */
double pair_sums_error(const PairSums *sums, double factor);

/* For a mean of `count` differences that is `t` standard errors from 0. If the true mean is 0, the chance
 * that this ever falls below some level, however long the pairs go on, is no more than that level. */
double sequential_p(double t, double count);
/* The t at which sequential_p() falls to the level. Infinite if so few pairs cannot reach it. */
double sequential_t(double level, double count);
