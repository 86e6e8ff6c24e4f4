#include "bpf/shared/stats.h"
#include "daemon/report/estimate.h"
#include "tests/unit/profile/near.h"

static void add_call(Row *row, double weight, double raw, double bias) {
    row->measured++;
    row->sum.weight += weight;
    row->sum.excess_weight += weight * (weight - 1);
    row->columns[0].weight += weight;
    row->columns[0].raw += weight * raw;
    row->columns[0].bias += weight * bias;
    row->columns[0].excess += weight * (weight - 1) * raw;
    row->columns[0].squares += weight * (weight - 1) * raw * raw;
    if (weight > 1) {
        row->drawn.weight += weight;
        row->columns[0].drawn.weight += weight;
        row->columns[0].drawn.raw += weight * raw;
        row->columns[0].drawn.bias += weight * bias;
    }
}

static Row scaled_with(const Row *row, const Row *lifetime) {
    const Factors factors = row_factors(row, SOURCES_MAX);
    Row ret;

    row_unclaimed(row, lifetime, SOURCES_MAX, &ret);
    row_add(&ret, row, SOURCES_MAX, (Scale){1, &factors, .has_exact_counts = true});
    return ret;
}

static Row scaled(const Row *row) {
    return scaled_with(row, row);
}

static void test_a_total_is_the_mean_times_the_finished_calls(void **state UNUSED) {
    Row row = {.count = {.calls = 103, .in_flight = 2, .lost = 1, .unchosen = 98}};
    add_call(&row, 20, 700, 100);
    add_call(&row, 20, 900, 100);

    const Row whole = scaled(&row);
    const Value value = row_value(&whole, 0);
    assert_near(value.mean, 700, 1e-9);
    assert_near(value.total, 700 * 100, 1e-6);
    assert_near(value.raw_total, 800 * 100, 1e-6);
    assert_near(value.coverage, 1, 0);
}

static void test_a_call_that_was_singled_out_stands_for_no_other(void **state UNUSED) {
    Row row = {.count = {.calls = 3001, .unchosen = 2999}};
    add_call(&row, 1, 17e6, 0);
    const Row alone = scaled(&row);
    assert_near(row_value(&alone, 0).total, 17e6, 1e-3);

    add_call(&row, 1000, 200, 0);
    const Row with_one_drawn = scaled(&row);
    assert_near(row_value(&with_one_drawn, 0).total, 17e6 + 3000 * 200, 1e-3);
}

static void test_a_caller_that_was_always_measured_keeps_its_figures(void **state UNUSED) {
    Row callers[2] = {{.count.calls = 20}, {.count.calls = 3e5}};
    Row site = {.count = {.calls = 20 + 1e5, .unchosen = 1e5 - 3}};

    for (unsigned i = 0; i < 20; i++)
        add_call(&callers[0], 1, 14e6 + 200, 200);
    /* Chance has drawn three times the calls that there were. */
    for (unsigned i = 0; i < 3; i++)
        add_call(&callers[1], 1e5, 500, 200);
    for (unsigned i = 0; i < 2; i++) {
        Row sums = callers[i];
        sums.count = (Calls){0};
        row_add(&site, &sums, 1, SCALE_PLUS);
    }

    const Factors factors = row_factors(&site, 1);
    Row large = {0};
    Row small = {0};
    row_add(&large, &callers[0], 1, (Scale){.sign = 1, .factors = &factors});
    row_add(&small, &callers[1], 1, (Scale){.sign = 1, .factors = &factors});
    assert_near(large.count.calls, 20, 0);
    assert_near(row_value(&large, 0).total, 20 * 14e6, 0);
    assert_near(small.count.calls, 1e5, 1e-6);
    assert_near(row_value(&small, 0).total, 1e5 * 300, 1e-3);
    const Row whole = scaled(&site);
    assert_near(row_value(&whole, 0).total, 20 * 14e6 + 1e5 * 300, 1e-3);
}

static void test_with_no_drawn_call_the_rest_cost_what_they_did_before(void **state UNUSED) {
    Row lifetime = {0};
    Row row = {.count = {.calls = 501, .unchosen = 500}};

    add_call(&lifetime, 1000, 500, 200);
    add_call(&lifetime, 1, 9e6, 200);
    add_call(&row, 1, 9e6 + 200, 200);
    assert_near(row_factors(&row, 1).calls, 1, 0);
    const Row whole = scaled_with(&row, &lifetime);
    assert_near(whole.sum.weight, 501, 1e-9);
    assert_near(row_value(&whole, 0).total, 9e6 + 500 * 300, 1e-3);
}

static void test_what_was_not_counted_is_absent_and_not_zero(void **state UNUSED) {
    Row row = {.count.calls = 2};
    add_call(&row, 1, 5, 0);
    add_call(&row, 1, 5, 0);
    assert_false(row_value(&row, 1).present);
    assert_false(row_value(&(Row){.count = {.calls = 9, .unchosen = 9}}, 0).present);
    assert_false(row_value(&(Row){.count = {.calls = 1, .lost = 1}}, 0).present);

    const Value waiting = row_value(&(Row){.count = {.calls = 1, .in_flight = 1}}, 0);
    assert_true(waiting.present && waiting.total == 0 && isnan(waiting.mean));

    row.columns[1] = (Column){.weight = 1, .raw = 8};
    assert_near(row_value(&row, 1).coverage, 0.5, 0);
    assert_near(row_value(&row, 1).total, 16, 0);
}

static void test_a_ratio_takes_only_calls_with_both(void **state UNUSED) {
    /* Both counted 300 and 100; the first alone, 5000. */
    Row row = {.sum.weight = 2,
               .columns = {{.weight = 2, .raw = 5300, .lone = 5000}, {.weight = 1, .raw = 100}}};
    assert_near(row_ratio(&row, 0, 1), 3, 0);

    row.columns[0] = (Column){.weight = 1, .raw = 300.4, .lone = 300};
    row.columns[1] = (Column){.weight = 1, .raw = 100.2, .lone = 100};
    assert_true(isnan(row_ratio(&row, 0, 1)));
    row.columns[1] = (Column){0};
    assert_true(isnan(row_ratio(&row, 0, 1)));
}

/* Each `every`th call costs `large` ns. */
typedef struct Mix {
    double usual;
    double large;
    unsigned every;
} Mix;

static bool interval_holds(Random *random, Mix mix, unsigned calls, unsigned period, double *ret_error) {
    Row row = {0};
    double truth = 0;

    for (unsigned i = 0; i < calls; i++) {
        const double cost = i % mix.every == 0 ? mix.large : mix.usual;
        truth += cost / calls;
        if (random_below(random, period) == 0)
            add_call(&row, period, cost, 0);
    }
    *ret_error = row_sampling_error(&row, 0, INFINITY);
    return fabs(row_value(&row, 0).mean - truth) <= *ret_error;
}

static void test_the_interval_holds_the_truth_about_95_times_in_100(void **state UNUSED) {
    const Mix reads = {.usual = 100e3, .large = 5e6, .every = 100};
    Random random = {1};
    unsigned held = 0;
    double error;

    for (unsigned run = 0; run < 300; run++)
        held += interval_holds(&random, reads, 60000, 20, &error);
    assert_in_range(held, 273, 296);

    interval_holds(&random, reads, 15000, 20, &error);
    assert_true(isnan(error));
    interval_holds(&random, reads, 15000, 1, &error);
    assert_true(isnan(error));
}

static void test_the_interval_has_room_for_long_calls_that_the_timer_missed(void **state UNUSED) {
    const double tick_ns = 10e6;
    Row row = {0};

    for (unsigned i = 0; i < 50; i++)
        add_call(&row, 1000, 400, 0);
    assert_true(isnan(row_sampling_error(&row, 0, INFINITY)));
    row.sum.excess_timer = row.sum.excess_weight * tick_ns;
    assert_in_range((uint64_t)(row_sampling_error(&row, 0, INFINITY) * row.sum.weight), 2.7 * tick_ns,
                    3 * tick_ns);
}

static void test_every_value_lies_in_its_bucket(void **state UNUSED) {
    Random random = {2};

    for (unsigned i = 0; i < 100000; i++) {
        const uint64_t value = i < 5000 ? i : random_any_size(&random) >> 11;
        const unsigned bucket = histogram_bucket(value);
        assert_true(bucket_low(bucket) <= (double)value);
        assert_true((double)value < bucket_low(bucket + 1) || bucket == HISTOGRAM_BUCKETS - 1);
    }
    for (unsigned bucket = 1; bucket < HISTOGRAM_BUCKETS; bucket++) {
        assert_int_equal(histogram_bucket((uint64_t)bucket_low(bucket)), bucket);
        assert_int_equal(histogram_bucket((uint64_t)bucket_low(bucket) - 1), bucket - 1);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

static void test_quantiles(void **state UNUSED) {
    double weights[HISTOGRAM_BUCKETS] = {0};

    assert_true(isnan(histogram_quantile(weights, 0.5, 0, 0)));
    for (uint64_t value = 1; value <= 10000; value++)
        weights[histogram_bucket(value)]++;
    assert_near(histogram_quantile(weights, 0.5, 1, 10000), 5000, 2);
    assert_near(histogram_quantile(weights, 0.99, 1, 10000), 9900, 2);
    assert_near(histogram_quantile(weights, 0.0007, 1, 10000), 7, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_total_is_the_mean_times_the_finished_calls),
        cmocka_unit_test(test_a_call_that_was_singled_out_stands_for_no_other),
        cmocka_unit_test(test_a_caller_that_was_always_measured_keeps_its_figures),
        cmocka_unit_test(test_with_no_drawn_call_the_rest_cost_what_they_did_before),
        cmocka_unit_test(test_what_was_not_counted_is_absent_and_not_zero),
        cmocka_unit_test(test_a_ratio_takes_only_calls_with_both),
        cmocka_unit_test(test_the_interval_holds_the_truth_about_95_times_in_100),
        cmocka_unit_test(test_the_interval_has_room_for_long_calls_that_the_timer_missed),
        cmocka_unit_test(test_every_value_lies_in_its_bucket),
        cmocka_unit_test(test_quantiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
