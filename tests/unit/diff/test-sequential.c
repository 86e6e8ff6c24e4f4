#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "client/diff/sequential.h"
#include "lib/util/macros.h"

#define PAIRS_MAX 60
#define TRIALS 300

typedef double Noise(unsigned short seed[3]);

static double normal(unsigned short seed[3]) {
    const double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

/* One pair in ten has a run that was disturbed. */
static double spiky(unsigned short seed[3]) {
    const double scale = erand48(seed) < 0.1 ? 20 : 1;
    return scale * normal(seed);
}

/* Of the trials, those in which the lower bound passed 0 at any look. */
static int count_alarms(Noise *noise, double centre, double level) {
    unsigned short seed[3] = {1, 2, 3};
    int alarms = 0;

    for (int trial = 0; trial < TRIALS; trial++) {
        double values[PAIRS_MAX];
        for (size_t count = 1; count <= PAIRS_MAX; count++) {
            values[count - 1] = centre + noise(seed);
            const Differences differences = differences_of(values, count);
            if (differences_low(&differences, level) > 0) {
                alarms++;
                break;
            }
        }
    }
    return alarms;
}

static void looking_after_every_pair_keeps_the_level(UNUSED void **state) {
    assert_in_range(count_alarms(normal, 0, 0.05), 0, TRIALS * 0.05);
    assert_in_range(count_alarms(spiky, 0, 0.05), 0, TRIALS * 0.05);
}

static void disturbed_runs_do_not_hide_an_effect(UNUSED void **state) {
    assert_in_range(count_alarms(normal, 1, 0.005), TRIALS * 0.98, TRIALS);
    assert_in_range(count_alarms(spiky, 2, 0.005), TRIALS * 0.98, TRIALS);
}

static void a_steady_count_takes_three_pairs_and_never_two(UNUSED void **state) {
    double values[] = {7, 7, 7};
    const Differences two = differences_of(values, 2);
    const Differences three = differences_of(values, 3);

    assert_true(isinf(differences_low(&two, 0.05)) && isinf(differences_high(&two, 0.05)));
    assert_true(differences_low(&three, 0.001) == 7 && differences_high(&three, 0.001) == 7);
    assert_true(differences_p(&three, 0) < 0.001 && differences_p(&three, 7) == 1);
}

static void a_cost_that_few_runs_pay_is_not_passed(UNUSED void **state) {
    double values[40];

    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        values[i] = i % 10 ? -1 : 100;
    const Differences differences = differences_of(values, ARRAY_SIZE(values));
    assert_true(differences_high(&differences, 0.05) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(looking_after_every_pair_keeps_the_level),
        cmocka_unit_test(disturbed_runs_do_not_hide_an_effect),
        cmocka_unit_test(a_steady_count_takes_three_pairs_and_never_two),
        cmocka_unit_test(a_cost_that_few_runs_pay_is_not_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
