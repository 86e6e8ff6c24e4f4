#include "daemon/profile/controller.h"
#include "tests/unit/profile/near.h"

#define DEMANDS 40

static double cost_of_measuring(const Demand *demand, double calls) {
    return demand->rate * demand->windows / MIN(MAX(floor(demand->rate / calls), 1), UINT16_MAX);
}

static void test_a_plan_keeps_the_budget_and_the_rare_calls(void **state UNUSED) {
    Random random = {1};

    for (unsigned trial = 0; trial < 1000; trial++) {
        const double budget = (double)(1000 + random_below(&random, trial % 2 ? 500000 : 20000));
        const size_t count = 1 + random_below(&random, DEMANDS);
        Demand demands[DEMANDS];
        Demand *pointers[DEMANDS];
        double wanted = 0;
        double calls_at_1000 = 0;
        double cost_at_1000 = 0;
        double cost_at_100 = 0;

        for (size_t i = 0; i < count; i++) {
            demands[i] = (Demand){.rate = (double)(random_any_size(&random) >> 41),
                                  .windows = (double)(1 + random_below(&random, 3))};
            pointers[i] = &demands[i];
            wanted += demands[i].rate * demands[i].windows;
            calls_at_1000 += MIN(demands[i].rate, 1000);
            cost_at_1000 += cost_of_measuring(&demands[i], 1000);
            cost_at_100 += cost_of_measuring(&demands[i], 100);
        }
        const double planned = demands_plan(pointers, count, budget);
        const double owed = calls_at_1000 <= 3000 || cost_at_1000 <= budget ? 1000 : 100;

        assert_true(planned <= MAX(budget, cost_at_1000) * 1.0001);
        /* A whole period measures up to twice what is owed, and a call here takes up to three windows. */
        assert_true(planned <= MAX(MAX(budget, cost_at_100), 3000 * 2 * 3) * 1.0001);
        assert_true(planned >= MIN(budget, wanted) / 2);
        for (size_t i = 0; i < count; i++) {
            assert_true(demands[i].rate / demands[i].period >= MIN(demands[i].rate, owed));
            assert_true(wanted > budget || demands[i].period == 1);
        }
    }
}

/* The rates are those of a parallel build, and the budget is 0.5% of 2 CPUs at 2.3 us a window. */
static void test_many_busy_syscalls_stay_within_the_budget(void **state UNUSED) {
    static const double rates[] = {45000, 13000, 6200, 4500, 4300, 3400, 2300, 920, 830, 470, 350,
                                   330,   290,   280,  140,  140,  100,  95,   88,  74,  3};
    Demand demands[ARRAY_SIZE(rates)];
    Demand *pointers[ARRAY_SIZE(rates)];

    for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
        demands[i] = (Demand){.rate = rates[i], .windows = 1};
        pointers[i] = &demands[i];
    }
    assert_in_range(demands_plan(pointers, ARRAY_SIZE(rates), 4300), 4000, 4300);
    for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
        assert_true(rates[i] > 200 ? rates[i] / demands[i].period >= 200 : demands[i].period == 1);
}

static void test_three_busy_syscalls_are_measured_with_no_budget(void **state UNUSED) {
    Demand demands[] = {
        {.rate = 1e6, .windows = 1}, {.rate = 5e4, .windows = 2}, {.rate = 999, .windows = 1}};
    Demand *pointers[] = {&demands[0], &demands[1], &demands[2]};

    demands_plan(pointers, ARRAY_SIZE(demands), 0);
    assert_int_equal(demands[0].period, 1000);
    assert_int_equal(demands[1].period, 50);
    assert_int_equal(demands[2].period, 1);
}

static void test_dearer_reading_thins_more(void **state UNUSED) {
    Demand busy = {.rate = 1e6, .windows = 1};
    Demand *demands[] = {&busy};
    const double budget_ns = 0.005 * 4e9;

    demands_plan(demands, 1, budget_ns / 500);
    assert_int_equal(busy.period, 25);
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
        cmocka_unit_test(test_many_busy_syscalls_stay_within_the_budget),
        cmocka_unit_test(test_three_busy_syscalls_are_measured_with_no_budget),
        cmocka_unit_test(test_dearer_reading_thins_more),
        cmocka_unit_test(test_a_burst_is_seen_at_its_own_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
