/* Evidence is a likelihood ratio, averaged over the sizes that an effect may have. With no effect it is a
 * martingale that starts at 1, so by Ville's inequality it ever reaches 1/level with a chance of at most that
 * level.
 *
 * Three tests share each level. Student's t is the most sensitive to normal noise, but one run that was
 * disturbed blinds it for dozens of pairs. The sign test needs about ten, and nothing blinds it. And with
 * very few pairs the martingale is far too cautious, so a plain t-test has one look, which decides a steady
 * count. */
#include "client/diff/sequential.h"

#include <math.h>

#include "client/diff/statistics.h"
#include "lib/util/macros.h"

#define ONE_LOOK_PAIRS 3
#define ONE_LOOK_SHARE 0.2
#define SEQUENTIAL_SHARE 0.4 /* for each of the two */
#define T_MAX 1e9
#define BISECTIONS 50

/* Normal priors on the mean, in standard deviations. The wide ones are for steady counts. */
static const struct {
    double variance;
    double weight;
} priors[] = {{0.5, 0.4}, {10, 0.2}, {300, 0.2}, {1e4, 0.2}};

/* The chances that a pair has the sign of the effect. */
static const double sign_chances[] = {0.62, 0.72, 0.82, 0.9, 0.97};

static int compare_values(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

Differences differences_of(double *values, size_t count) {
    const double n = (double)count;
    double mean = 0;
    double squares = 0;

    qsort(values, count, sizeof(*values), compare_values);
    for (size_t i = 0; i < count; i++)
        mean += (values[i] - mean) / (double)(i + 1);
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (Differences){values, count, mean, count < 2 ? NAN : sqrt(squares / (n - 1) / n)};
}

static double t_evidence(double t, size_t count) {
    const double n = (double)count;
    /* The share of the sum of squares that the mean does not explain. */
    const double unexplained = 1 / (1 + t * t / (n - 1));
    double evidence = 0;

    for (size_t i = 0; i < ARRAY_SIZE(priors); i++) {
        const double spread = n * priors[i].variance;
        evidence +=
            priors[i].weight * pow((1 + spread) / (1 + spread * unexplained), n / 2) / sqrt(1 + spread);
    }
    return evidence;
}

/* For an effect in one direction. */
static double sign_evidence(size_t against, size_t count) {
    double sum = 0;

    for (size_t i = 0; i < ARRAY_SIZE(sign_chances); i++)
        sum += exp((double)(count - against) * log(2 * sign_chances[i]) +
                   (double)against * log(2 * (1 - sign_chances[i])));
    const size_t n_chances = ARRAY_SIZE(sign_chances);
    return sum / (double)n_chances;
}

double differences_p(const Differences *differences, double margin) {
    const double beyond = fabs(differences->mean) - margin;
    size_t against = 0;

    if (isnan(differences->error))
        return NAN;
    if (!(beyond > 0))
        return 1;
    for (size_t i = 0; i < differences->count; i++)
        against += copysign(1, differences->mean) * differences->sorted[i] <= margin;

    const double t = beyond / differences->error;
    /* The direction was not chosen in advance, which halves the signs' evidence. */
    const double evidence =
        t_evidence(t, differences->count) + sign_evidence(against, differences->count) / 2;
    const double one_look =
        differences->count == ONE_LOOK_PAIRS ? student_two_sided(t, ONE_LOOK_PAIRS - 1) / ONE_LOOK_SHARE : 1;
    return fmin(fmin(1 / (SEQUENTIAL_SHARE * evidence), one_look), 1);
}

/* How far from the mean the t-test puts a bound. */
static double t_reach(const Differences *differences, double needed) {
    double low = 1;
    double high = T_MAX;

    if (isnan(differences->error) || t_evidence(high, differences->count) < needed)
        return INFINITY;
    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = sqrt(low * high);
        *(t_evidence(middle, differences->count) < needed ? &low : &high) = middle;
    }
    return high * differences->error;
}

/* `direction` is 1 for the upper bound, and -1 for the lower. */
static double bound(const Differences *differences, double level, double direction) {
    const size_t count = differences->count;
    const double needed = 1 / (SEQUENTIAL_SHARE * level);
    double reach = t_reach(differences, needed);

    /* With two degrees of freedom, the quantile has a closed form. */
    const double tail = ONE_LOOK_SHARE * level;
    if (count == ONE_LOOK_PAIRS)
        reach = fmin(reach, differences->error * (1 - 2 * tail) / sqrt(2 * tail * (1 - tail)));
    for (size_t against = 0; against < count && sign_evidence(against, count) >= needed; against++) {
        const double value = differences->sorted[direction > 0 ? count - 1 - against : against];
        reach = fmin(reach, direction * (value - differences->mean));
    }
    /* Signs are blind to a cost that only some runs pay, and the mean is not. */
    return differences->mean + direction * fmax(reach, 0);
}

double differences_low(const Differences *differences, double level) {
    return bound(differences, level, -1);
}

double differences_high(const Differences *differences, double level) {
    return bound(differences, level, 1);
}
