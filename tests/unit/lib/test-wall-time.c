#include <time.h>

#include "lib/util/clock.h"
#include "lib/util/wall-time.h"
#include "tests/unit/unit.h"

/* 2026-03-29 10:00 UTC, on the day when the zone below goes from UTC+1 to UTC+2. */
#define NOW_MS INT64_C(1774778400000)

static void check(const char *text, const char *after, const char *expected) {
    int64_t after_ms = 0;
    int64_t ms = 0;
    IsoTime time;

    assert_true(!after || wall_time_parse(after, NOW_MS, 0, &after_ms, NULL) == 0);
    assert_int_equal(wall_time_parse(text, NOW_MS, after_ms, &ms, NULL), 0);
    assert_string_equal(iso_time((uint64_t)ms * NS_PER_MS, &time), expected);
}

static void test_times_as_people_write_them(void **state UNUSED) {
    check("11:30", NULL, "2026-03-29T09:30:00.000Z");
    check("9:05:07", NULL, "2026-03-29T07:05:07.000Z");
    check("14:30", NULL, "2026-03-28T13:30:00.000Z");
    check("09:30 UTC", NULL, "2026-03-29T09:30:00.000Z");
    check("2026-01-02", NULL, "2026-01-01T23:00:00.000Z");
    check("2026-01-02 14:30", NULL, "2026-01-02T13:30:00.000Z");
    check("2026-01-02T14:30:01.250999Z", NULL, "2026-01-02T14:30:01.250Z");
    check("2026-01-02t14:30:00-05:30", NULL, "2026-01-02T20:00:00.000Z");
    check("2026-01-02 14:30:00 +0200", NULL, "2026-01-02T12:30:00.000Z");
    check("2026-01-02T14:30:00 02:00", NULL, "2026-01-02T12:30:00.000Z");
}

static void test_a_time_of_day_ends_the_window_that_has_begun(void **state UNUSED) {
    check("00:10", "23:50", "2026-03-28T23:10:00.000Z");
    check("12:05", "11:55", "2026-03-29T10:05:00.000Z");
    check("14:35", "2026-01-02 14:30", "2026-01-02T13:35:00.000Z");
    check("11:30", "11:35", "2026-03-29T09:30:00.000Z");
}

static void test_what_is_no_time(void **state UNUSED) {
    static const char *const texts[] = {"",      ":",          "25:00",      "14:60",         "14:30pm",
                                        "14:3x", "2026-02-30", "1969-12-31", "2026-01-02T14", "14:30:00+"};
    int64_t ms;

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_int_equal(wall_time_parse(texts[i], NOW_MS, 0, &ms, NULL), -EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_times_as_people_write_them),
        cmocka_unit_test(test_a_time_of_day_ends_the_window_that_has_begun),
        cmocka_unit_test(test_what_is_no_time),
    };
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
