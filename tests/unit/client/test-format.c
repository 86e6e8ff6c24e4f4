#include <math.h>

#include "client/output/format.h"
#include "tests/unit/unit.h"

static void test_figures(UNUSED void **state) {
    static const struct {
        Figure (*format)(double);
        double value;
        const char *text;
    } cases[] = {
        {format_count, 0, "0"},           {format_count, 0.0001, "<0.001"},
        {format_count, 14.24, "14.2"},    {format_count, 9999, "9999"},
        {format_count, 124530, "124.5k"}, {format_count, 999960, "1.0M"},
        {format_count, NAN, "-"},         {format_time, 999.6, "1.0us"},
        {format_time, -12, "-12ns"},      {format_time, 1.25e10, "12.5s"},
        {format_bytes, 4096, "4.0KiB"},   {format_span, 8040, "2h 14m"},
        {format_share, 0.9999, "99.9%"},  {format_share, 0.0001, "<0.1%"},
        {format_share, 1, "100%"},        {format_exact, 9007199254740992.0, "9007199254740992"},
        {format_exact, -0.0, "0"},        {format_exact, NAN, ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(cases[i].format(cases[i].value).text, cases[i].text);
}

static void test_a_count_reads_back_within_its_rounding(UNUSED void **state) {
    static const char units[] = "kMGTPE";
    Random random = {1};

    for (int i = 0; i < 20000; i++) {
        const double value = (double)random_any_size(&random);
        const Figure figure = format_count(value);
        char *unit;
        double read = strtod(figure.text, &unit);
        if (*unit)
            read *= pow(1000, (double)(strchr(units, *unit) - units + 1));
        assert_true(fabs(read - value) <= 0.05 * value);
        assert_in_range(strlen(figure.text), 1, 6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_figures),
        cmocka_unit_test(test_a_count_reads_back_within_its_rounding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
