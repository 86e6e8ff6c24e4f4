/* The evidence is the likelihood ratio of Student's t, averaged over a normal prior on the effect (the mean
 * in standard deviations). With no effect it is a martingale that starts at 1, so by Ville's inequality it
 * ever reaches 1/level with a chance of at most that level. The same holds for a mixture of such priors. */
#include "client/diff/sequential.h"

#include <math.h>

#include "lib/util/macros.h"

#define T_MAX 1e9
#define BISECTIONS 60

/* The first two suit times, whose noise is as large as the change. The others let a steady count be decided
 * in three pairs. */
static const struct {
    double variance;
    double weight;
} priors[] = {{0.5, 0.6}, {10, 0.2}, {300, 0.1}, {1e4, 0.1}};

void pair_sums_add(PairSums *sums, double a, double b) {
    if (isnan(a) || isnan(b))
        return;

    const double step_a = a - sums->mean_a;
    const double step_b = b - sums->mean_b;
    sums->count++;
    sums->mean_a += step_a / sums->count;
    sums->mean_b += step_b / sums->count;
    sums->squares_a += step_a * (a - sums->mean_a);
    sums->squares_b += step_b * (b - sums->mean_b);
    sums->products += step_a * (b - sums->mean_b);
}

double pair_sums_error(const PairSums *sums, double factor) {
    const double squares = sums->squares_b - 2 * factor * sums->products + factor * factor * sums->squares_a;
    return sums->count < 2 ? NAN : sqrt(fmax(squares, 0) / (sums->count - 1) / sums->count);
}

double sequential_p(double t, double count) {
    if (isnan(t) || count < 2)
        return NAN;

    /* The share of the differences' sum of squares that their mean does not explain. */
    const double unexplained = 1 / (1 + t * t / (count - 1));
    double evidence = 0;
    for (size_t i = 0; i < ARRAY_SIZE(priors); i++) {
        const double spread = count * priors[i].variance;
        evidence +=
            priors[i].weight * pow((1 + spread) / (1 + spread * unexplained), count / 2) / sqrt(1 + spread);
    }
    return fmin(1 / evidence, 1);
}

double sequential_t(double level, double count) {
    double low = 1;
    double high = T_MAX;

    if (!(sequential_p(high, count) <= level))
        return INFINITY;
    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = sqrt(low * high);
        *(sequential_p(middle, count) <= level ? &high : &low) = middle;
    }
    return high;
}
