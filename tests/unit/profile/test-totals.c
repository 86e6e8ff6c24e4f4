#include "daemon/report/estimate.h"
#include "daemon/store/totals.h"
#include "tests/unit/profile/near.h"

static void test_sums_that_wrap_go_on_growing(void **state UNUSED) {
    CLEANUP(totals_done) Totals totals = {.rows.columns = 2};
    SiteSums sums = {0};

    for (unsigned i = 0; i < 10; i++) {
        sums.counts.calls = sums.counts.started = sums.sums[0].measured = sums.sums[0].weight = i + 1;
        sums.sums[0].raw[1] += UINT64_C(3) << 61;
        sums.sums[0].bias[1] += UINT64_C(1) << 62;
        assert_int_equal(totals_update_site(&totals, 5, &sums), 0);
    }
    const Value value = row_value(totals.rows.first, 1);
    assert_near(value.raw_total, 30 * 0x1p61, 0);
    assert_near(value.total, 30 * 0x1p61 - 10 * 0x1p54, 0);
}

/* One call of 4.3 s is too much for a 64-bit sum of squared ns. */
static void test_squares_of_every_size(void **state UNUSED) {
    CLEANUP(totals_done) Totals totals = {.rows.columns = 1};
    const SiteSums sums = {.moments[0].squares = {9, UINT64_C(1) << 16, UINT64_C(1) << 18}};

    assert_int_equal(totals_update_site(&totals, 0, &sums), 0);
    assert_near(totals.rows.first->columns[0].squares, 9 + 0x1p40 + 0x1p66, 0);
}

static void test_calls_are_measured_lost_in_flight_or_unchosen(void **state UNUSED) {
    CLEANUP(totals_done) Totals totals = {.rows.columns = 1, .is_sampled = true};
    const SiteSums sums = {.counts = {.calls = 100, .started = 12, .lost = 1},
                           .sums[0] = {.measured = 9, .weight = 90},
                           .rowless[0] = {.measured = 2, .weight = 20}};

    assert_int_equal(totals_update_site(&totals, 0, &sums), 0);
    const Row *row = row_set_find(&totals.rows, &(RowKey){0});
    assert_near(row->count.in_flight, 2, 0);
    assert_near(row->count.unchosen, 88, 0);
    assert_near(row_finished(row), 97, 0);
    assert_near(row_set_find(&totals.rows, &(RowKey){.flags = ROW_OTHER})->count.calls, 20, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sums_that_wrap_go_on_growing),
        cmocka_unit_test(test_squares_of_every_size),
        cmocka_unit_test(test_calls_are_measured_lost_in_flight_or_unchosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
