#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "client/diff/statistics.h"
#include "lib/util/macros.h"

static void assert_near(double value, double expected, double tolerance) {
    if (!(fabs(value - expected) <= tolerance * fabs(expected)))
        fail_msg("%.15g is not %.15g", value, expected);
}

static void student_matches_the_closed_forms(UNUSED void **state) {
    for (int power = -8; power <= 8; power++) {
        const double t = pow(3, power);
        assert_near(student_two_sided(t, 1), 2 / M_PI * atan(1 / t), 1e-8);
        assert_near(student_two_sided(-t, 2), 1 - t / sqrt(2 + t * t), 1e-7);
    }
    assert_true(student_two_sided(0, 5) == 1);
    assert_true(student_two_sided(INFINITY, 5) == 0);
}

/* With t = sqrt(degrees) tan(x), the density is proportional to cos(x) to the power of degrees - 1. */
static double cosine_integral(double from, double degrees) {
    const int steps = 20000;
    const double step = (M_PI / 2 - from) / steps;
    double sum = 0;
    for (int i = 0; i < steps; i++)
        sum += pow(cos(from + (i + 0.5) * step), degrees - 1) * step;
    return sum;
}

static void student_matches_its_integrated_density(UNUSED void **state) {
    const double degrees[] = {2.5, 4, 5.882, 8, 29.3, 200};
    const double ts[] = {0.1, 1, 2.306, 5, 12};

    for (size_t i = 0; i < ARRAY_SIZE(degrees); i++)
        for (size_t j = 0; j < ARRAY_SIZE(ts); j++) {
            const double tail = cosine_integral(atan(ts[j] / sqrt(degrees[i])), degrees[i]);
            assert_near(student_two_sided(ts[j], degrees[i]), tail / cosine_integral(0, degrees[i]), 1e-5);
        }
}

/* Means 3 and 6, variances 2.5 and 10. */
static void welch_matches_a_case_worked_in_fractions(UNUSED void **state) {
    const double a[] = {1, 2, NAN, 3, 4, 5};
    const double b[] = {2, 4, 6, 8, 10};

    const Welch welch = welch_test(a, ARRAY_SIZE(a), b, ARRAY_SIZE(b));
    assert_near(welch.standard_error, sqrt(2.5), 1e-12);
    assert_near(welch.t, 3 / sqrt(2.5), 1e-12);
    assert_near(welch.degrees, 100.0 / 17, 1e-12);
    assert_near(welch.p, cosine_integral(atan(sqrt(0.612)), 100.0 / 17) / cosine_integral(0, 100.0 / 17),
                1e-6);
}

static void welch_copes_with_few_values_and_no_spread(UNUSED void **state) {
    const double same[] = {0.1, 0.1, 0.1};
    const double other[] = {0.3, 0.3};

    assert_true(isnan(welch_test(same, 1, other, 2).p));
    assert_true(isnan(welch_test(NULL, 0, other, 2).p));
    assert_true(welch_test(same, 3, same, 2).p == 1);
    assert_true(welch_test(same, 3, other, 2).p == 0);
}

static void holm_steps_down_and_never_falls(UNUSED void **state) {
    double p[] = {0.04, 0.005, 0.6, 0.03, 0.01};
    const double expected[] = {0.09, 0.025, 0.6, 0.09, 0.04};
    Hypothesis tests[] = {{p, 1}, {p + 1, 1}, {p + 2, 1}, {p + 3, 1}, {p + 4, 1}};

    holm_adjust(tests, ARRAY_SIZE(tests));
    for (size_t i = 0; i < ARRAY_SIZE(p); i++)
        assert_near(p[i], expected[i], 1e-12);
}

static void holm_gives_the_heavier_the_milder_correction(UNUSED void **state) {
    double p[] = {0.008, 0.002, 0.3};
    Hypothesis tests[] = {{p, 8}, {p + 1, 1}, {p + 2, 1}};

    holm_adjust(tests, ARRAY_SIZE(tests));
    assert_near(p[0], 0.008 * 10 / 8, 1e-12);
    assert_near(p[1], p[0], 1e-12);
    assert_near(p[2], 0.3, 1e-12);
}

static double gaussian(unsigned short *seed) {
    const double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

static void one_comparison_in_twenty_has_a_false_alarm_at_five_percent(UNUSED void **state) {
    enum {
        COMPARISONS = 4000,
        ROWS = 10,
        RUNS = 5
    };
    unsigned short seed[3] = {1, 2, 3};
    int alarms = 0;

    for (int i = 0; i < COMPARISONS; i++) {
        double p[ROWS];
        Hypothesis tests[ROWS];
        for (int row = 0; row < ROWS; row++) {
            double a[RUNS];
            double b[RUNS];
            for (int run = 0; run < RUNS; run++) {
                a[run] = 100 + gaussian(seed);
                b[run] = 100 + 1.5 * gaussian(seed);
            }
            p[row] = welch_test(a, RUNS, b, RUNS).p;
            tests[row] = (Hypothesis){&p[row], 1 + row * row};
        }
        holm_adjust(tests, ROWS);
        alarms += *tests[0].p < 0.05;
    }
    assert_in_range(alarms, COMPARISONS * 0.025, COMPARISONS * 0.06);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_matches_the_closed_forms),
        cmocka_unit_test(student_matches_its_integrated_density),
        cmocka_unit_test(welch_matches_a_case_worked_in_fractions),
        cmocka_unit_test(welch_copes_with_few_values_and_no_spread),
        cmocka_unit_test(holm_steps_down_and_never_falls),
        cmocka_unit_test(holm_gives_the_heavier_the_milder_correction),
        cmocka_unit_test(one_comparison_in_twenty_has_a_false_alarm_at_five_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
