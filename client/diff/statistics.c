#include "client/diff/statistics.h"

#include <math.h>
#include <stdlib.h>

#define FRACTION_TERMS_MAX 2000
#define FRACTION_PRECISION 1e-14
#define TINY 1e-300

typedef struct Moments {
    double count;
    double mean;
    double variance_of_mean;
} Moments;

/* Welford's update, under which equal values have a variance of exactly 0. */
static Moments moments_of(const double *values, size_t count) {
    Moments moments = {0};
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        const double step = values[i] - moments.mean;
        moments.count++;
        moments.mean += step / moments.count;
        squares += step * (values[i] - moments.mean);
    }
    moments.variance_of_mean = moments.count < 2 ? NAN : squares / (moments.count - 1) / moments.count;
    return moments;
}

static double away_from_zero(double value) {
    return fabs(value) < TINY ? TINY : value;
}

/* The regularized incomplete beta function, as a continued fraction evaluated by Lentz's method. It
 * converges quickly for x below (a + 1) / (a + b + 2). */
static double beta_by_fraction(double x, double a, double b) {
    double fraction = 1;
    double c = 1;
    double d = 0;
    for (int term = 1; term <= FRACTION_TERMS_MAX; term++) {
        const double m = floor(term / 2.0);
        const double numerator = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                          : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        d = 1 / away_from_zero(1 + numerator * d);
        c = away_from_zero(1 + numerator / c);
        fraction *= c * d;
        if (fabs(c * d - 1) < FRACTION_PRECISION)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction);
}

double student_two_sided(double t, double degrees) {
    const double x = degrees / (degrees + t * t);
    const double a = degrees / 2;
    const double b = 0.5;
    return x < (a + 1) / (a + b + 2) ? beta_by_fraction(x, a, b) : 1 - beta_by_fraction(1 - x, b, a);
}

Welch welch_test(const double *a, size_t n_a, const double *b, size_t n_b) {
    const Moments first = moments_of(a, n_a);
    const Moments second = moments_of(b, n_b);
    const double difference = second.mean - first.mean;
    const double variance = first.variance_of_mean + second.variance_of_mean;

    if (!isfinite(variance))
        return (Welch){.t = NAN, .degrees = NAN, .standard_error = NAN, .p = NAN};
    if (variance == 0)
        return (Welch){
            .t = difference == 0 ? 0 : copysign(INFINITY, difference),
            .degrees = first.count + second.count - 2,
            .p = difference == 0 ? 1 : 0,
        };

    const double share = first.variance_of_mean / variance;
    const double degrees =
        1 / (share * share / (first.count - 1) + (1 - share) * (1 - share) / (second.count - 1));
    const double t = difference / sqrt(variance);
    return (Welch){
        .t = t, .degrees = degrees, .standard_error = sqrt(variance), .p = student_two_sided(t, degrees)};
}

static double weighted_p(const Hypothesis *hypothesis) {
    return *hypothesis->p / hypothesis->weight;
}

static int compare_hypotheses(const void *a, const void *b) {
    return (weighted_p(a) > weighted_p(b)) - (weighted_p(a) < weighted_p(b));
}

void holm_adjust(Hypothesis *hypotheses, size_t count) {
    double weight_left = 0;
    double highest = 0;

    qsort(hypotheses, count, sizeof(*hypotheses), compare_hypotheses);
    for (size_t i = 0; i < count; i++)
        weight_left += hypotheses[i].weight;
    for (size_t i = 0; i < count; i++) {
        highest = fmax(highest, fmin(1, weighted_p(&hypotheses[i]) * weight_left));
        *hypotheses[i].p = highest;
        weight_left -= hypotheses[i].weight;
    }
}
