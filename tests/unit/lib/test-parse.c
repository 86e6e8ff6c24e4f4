#include <inttypes.h>

#include "lib/util/clock.h"
#include "lib/util/parse.h"
#include "tests/unit/unit.h"

#define assert_all_refused(call, ...)                     \
    do {                                                  \
        static const char *const texts[] = {__VA_ARGS__}; \
        for (size_t n = 0; n < ARRAY_SIZE(texts); n++) {  \
            const char *text = texts[n];                  \
            Error error = {0};                            \
            if ((call) != -EINVAL)                        \
                fail_msg("'%s' was accepted", text);      \
            assert_string_equal(error.code, "bad-value"); \
        }                                                 \
    } while (0)

static void test_whole_numbers(UNUSED void **state) {
    uint64_t value = 0;
    assert_int_equal(parse_uint("18446744073709551615", 0, UINT64_MAX, &value, NULL), 0);
    assert_int_equal(value, UINT64_MAX);
    assert_int_equal(parse_uint("010", 10, 10, &value, NULL), 0);
    assert_all_refused(parse_uint(text, 0, UINT64_MAX, &value, &error), "", "-1", "+1", " 1", "1 ", "0x1",
                       "1.0", "18446744073709551616");
    assert_all_refused(parse_uint(text, 5, 7, &value, &error), "4", "8");
    assert_int_equal(value, 10);
}

static void test_booleans(UNUSED void **state) {
    bool value = false;
    assert_true(parse_bool("Yes", &value, NULL) == 0 && value);
    assert_true(parse_bool("off", &value, NULL) == 0 && !value);
    assert_all_refused(parse_bool(text, &value, &error), "", "2", "yess");
}

static void test_durations(UNUSED void **state) {
    static const struct {
        const char *text;
        uint64_t ns;
    } cases[] = {
        {"10", 10000000000},       {".5", 500000000},
        {"1.5ms", 1500000},        {"20µs", 20000},
        {"5m", 300000000000},      {"0", 0},
        {"1h 30m", 5400000000000}, {"18446744073709551615ns", UINT64_MAX},
    };

    uint64_t ns = 0;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(parse_duration(cases[i].text, &ns, NULL), 0);
        assert_int_equal(ns, cases[i].ns);
    }
    assert_all_refused(parse_duration(text, &ns, &error), "", "s", "-1s", "1.s", "1e3", "nan", "5 m", "1m30",
                       "10x", "18446744074", "213504d", "18446744073709551615ns1ns");
}

static void test_sizes(UNUSED void **state) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"0", 0},          {"512B", 512},       {"4k", 4096},
                 {"256M", 1 << 28}, {"256MiB", 1 << 28}, {"1.5gb", 3 << 29}};
    uint64_t value;

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(parse_size(cases[i].text, &value, NULL), 0);
        assert_int_equal(value, cases[i].bytes);
    }
    assert_all_refused(parse_size(text, &value, &error), "", "M", "-1M", "1Mi", "1iB", "5%", "99999999T");
}

static void test_durations_add_up(UNUSED void **state) {
    Random random = {7};
    for (int round = 0; round < 5000; round++) {
        const uint64_t expected = random_any_size(&random);
        const uint64_t seconds = expected / NS_PER_SECOND;
        char text[80];
        snprintf(text, sizeof(text), "%" PRIu64 "d%" PRIu64 "h%" PRIu64 "min%" PRIu64 ".%09" PRIu64 "s",
                 seconds / 86400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
                 expected % NS_PER_SECOND);
        uint64_t ns = 0;
        assert_int_equal(parse_duration(text, &ns, NULL), 0);
        assert_int_equal(ns, expected);
    }
}

static void test_percentages(UNUSED void **state) {
    double share = 0;
    assert_true(parse_percent("0.5%", &share, NULL) == 0 && share == 0.005);
    assert_true(parse_percent("250%", &share, NULL) == 0 && share == 2.5);
    assert_all_refused(parse_percent(text, &share, &error), "", "%", "5", "-5%", "5%%", "0,5%", "inf%");
}

static void test_measuring_rates(UNUSED void **state) {
    uint32_t rate = 7;
    assert_true(parse_measure("auto", &rate, NULL) == 0 && rate == MEASURE_AUTO);
    assert_true(parse_measure("all", &rate, NULL) == 0 && rate == MEASURE_ALL);
    assert_true(parse_measure("64", &rate, NULL) == 0 && rate == 64);
    assert_all_refused(parse_measure(text, &rate, &error), "", "0", "65536", "1/64");
}

static void test_thresholds(UNUSED void **state) {
    static const struct {
        const char *text;
        const char *event;
        uint64_t amount;
    } cases[] = {
        {"cycles=50k", "cycles", 50000},
        {"cpu-time=20us", "cpu-time", 20000},
        {"task-clock=1s", "task-clock", 1000000000},
        {"cpu/event=0x24/=1.5M", "cpu/event=0x24/", 1500000},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *event = NULL;
        uint64_t amount = 0;
        assert_int_equal(parse_threshold(cases[i].text, &event, &amount, NULL), 0);
        assert_string_equal(event, cases[i].event);
        assert_int_equal(amount, cases[i].amount);
    }
    assert_all_refused(parse_threshold(text, &(char *){NULL}, &(uint64_t){0}, &error), "cycles", "=5",
                       "cycles=", "cycles=5m", "cycles=-1", "cycles=20000000T");
}

static void test_pids_and_cpus(UNUSED void **state) {
    CLEANUP(id_list_done) IdList list = {0};
    assert_int_equal(parse_cpus("8, 0-2,1", &list, NULL), 0);
    assert_int_equal(parse_pids("4194304 5", &list, NULL), 0);
    assert_all_refused(parse_pids(text, &list, &error), "0", "7,x", "1-3", "-1", "4194305", ",");
    assert_all_refused(parse_cpus(text, &list, &error), "3-1", "1-", "7,8192", "0-4294967296", "1-2-3");

    static const uint32_t expected[] = {0, 1, 2, 5, 8, 4194304};
    assert_int_equal(list.count, ARRAY_SIZE(expected));
    assert_memory_equal(list.items, expected, sizeof(expected));
}

static void test_iso_time(UNUSED void **state) {
    assert_string_equal(iso_time(UINT64_C(1709210096007999999), &(IsoTime){0}), "2024-02-29T12:34:56.007Z");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whole_numbers), cmocka_unit_test(test_booleans),
        cmocka_unit_test(test_durations),     cmocka_unit_test(test_durations_add_up),
        cmocka_unit_test(test_percentages),   cmocka_unit_test(test_measuring_rates),
        cmocka_unit_test(test_thresholds),    cmocka_unit_test(test_pids_and_cpus),
        cmocka_unit_test(test_iso_time),      cmocka_unit_test(test_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
