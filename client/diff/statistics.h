#pragma once

#include <stddef.h>

/* Two-sided Welch's t-test. Every member is NAN when a side has fewer than two values. */
typedef struct Welch {
    double t; /* above 0 when `b` has the larger mean */
    double degrees;
    double standard_error; /* of the difference between the means */
    double p;
} Welch;

/* Values that are NAN are left out. Sides with no spread at all give p = 1 when equal, else 0. */
Welch welch_test(const double *a, size_t n_a, const double *b, size_t n_b);

/* The chance that Student's t with these degrees of freedom is further from 0 than `t`. */
double student_two_sided(double t, double degrees);

typedef struct Hypothesis {
    double *p;     /* not NAN */
    double weight; /* above 0: its claim on the chance of a false alarm, relative to the others' */
} Hypothesis;

/* Holm's correction with weights, in place: rejecting each p below a level then holds the chance of any
 * false alarm among them to that level. The hypotheses are reordered. */
void holm_adjust(Hypothesis *hypotheses, size_t count);
