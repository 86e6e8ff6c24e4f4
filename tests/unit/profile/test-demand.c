#include "daemon/profile/demand.h"
#include "tests/unit/profile/near.h"

#define DEMANDS 40

static void test_a_plan_keeps_the_budget_and_the_rare_calls(void **state UNUSED) {
    Random random = {1};

    for (unsigned trial = 0; trial < 500; trial++) {
        const double budget = (double)(1000 + random_below(&random, 500000));
        const size_t count = 1 + random_below(&random, DEMANDS);
        Demand demands[DEMANDS];
        Demand *pointers[DEMANDS];
        double wanted = 0;

        for (size_t i = 0; i < count; i++) {
            demands[i] = (Demand){.rate = (double)(random_any_size(&random) >> 44),
                                  .windows = (double)(1 + random_below(&random, 3)),
                                  .deviation = (double)(random_any_size(&random) >> 44)};
            pointers[i] = &demands[i];
            wanted += demands[i].rate * demands[i].windows;
        }
        const double planned = demands_plan(pointers, count, budget);

        assert_true(planned <= budget * 1.0001);
        assert_true(planned >= MIN(budget, wanted) / 3);
        for (size_t i = 0; i < count; i++)
            if (wanted <= budget || demands[i].rate * demands[i].windows <= budget / 2 / (double)count)
                assert_int_equal(demands[i].period, 1);
    }
}

static void test_the_call_that_varies_more_gets_more_of_the_budget(void **state UNUSED) {
    Demand steady = {.rate = 1e6, .windows = 1, .deviation = 100};
    Demand varying = {.rate = 1e6, .windows = 1, .deviation = 200};

    demands_plan((Demand *[]){&steady, &varying}, 2, 3000);
    assert_in_range(steady.period, 999, 1002);
    assert_in_range(varying.period, 499, 502);
}

static void test_a_costlier_reading_samples_fewer(void **state UNUSED) {
    Demand busy = {.rate = 1e6, .windows = 1};
    Demand *demands[] = {&busy};
    const double budget_ns = 0.005 * 4e9;

    demands_plan(demands, 1, budget_ns / 500);
    assert_in_range(busy.period, 25, 26);
    demands_plan(demands, 1, budget_ns / 12000);
    assert_in_range(busy.period, 600, 601);
}

static void test_a_burst_is_seen_at_its_own_rate(void **state UNUSED) {
    Demand steady = {0};
    Demand bursting = {0};

    demand_update(&steady, &(Row){.count.calls = 900}, 1, false);
    demand_update(&steady, &(Row){.count.calls = 1800}, 1, true);
    assert_near(steady.rate, 900, 1e-6);

    demand_update(&bursting, &(Row){.count.calls = 500}, 0.9, true);
    assert_near(bursting.rate, 5000, 1e-6);
    demand_update(&bursting, &(Row){.count.calls = 20500}, 0.02, true);
    assert_near(bursting.rate, 200000, 1e-6);
    demand_update(&bursting, &(Row){.count.calls = 100500, .sum = {.weight = 1000, .switches = 500}}, 0.1,
                  false);
    assert_near(bursting.rate, 1e6, 1e-6);
    assert_near(bursting.windows, 1.5, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_plan_keeps_the_budget_and_the_rare_calls),
        cmocka_unit_test(test_the_call_that_varies_more_gets_more_of_the_budget),
        cmocka_unit_test(test_a_costlier_reading_samples_fewer),
        cmocka_unit_test(test_a_burst_is_seen_at_its_own_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
