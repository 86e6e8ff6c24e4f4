#include "daemon/store/recent.h"
#include "tests/unit/profile/near.h"

#define DAY (UINT64_C(24) * 3600)

static void test_two_days_stay_bounded_and_any_duration_is_near(void **state UNUSED) {
    CLEANUP(recent_done) Recent recent = {0};

    for (uint64_t second = 1; second <= 2 * DAY; second++) {
        Snapshot *snapshot = calloc(1, sizeof(Snapshot));
        assert_non_null(snapshot);
        snapshot->taken.monotonic_ns = second * NS_PER_SECOND;
        recent_add(&recent, snapshot, RECENT_NS);
        assert_true(recent.count <= 120);

        for (uint64_t back = 1; second % 9973 == 0 && back < MIN(second, DAY); back += 1 + back / 7) {
            const Snapshot *found = recent_find(&recent, (second - back) * NS_PER_SECOND, 0);
            assert_near(found ? ns_to_seconds(found->taken.monotonic_ns) : 0, (double)(second - back),
                        (double)back / 10);
        }
    }
}

static void test_the_start_is_taken_when_it_is_nearest(void **state UNUSED) {
    assert_null(recent_find(&(Recent){0}, 5, 3));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_two_days_stay_bounded_and_any_duration_is_near),
        cmocka_unit_test(test_the_start_is_taken_when_it_is_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
