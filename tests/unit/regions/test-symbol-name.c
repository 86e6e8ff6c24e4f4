#include "daemon/regions/symbol-name.h"
#include "tests/unit/unit.h"

/* Made by g++, but for the one in Rust. */
#define GET "_ZNK2db5Table3getEPKci"
#define TEMPLATE "_ZN2db3sumIlEET_PS1_"
#define METHOD_OF_TEMPLATE "_ZNSt6vectorIiSaIiEE9push_backERKi"
#define TAGGED "_ZN2db4nameB5cxx11Ev"
#define LESS "_ZNK2db3KeyltERKS0_"
#define SHIFT "_ZN2db3KeylsEi"
#define RUST "_ZN4mycr5parse17h0123456789abcdefE"

static void test_what_users_may_type(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"parse", "parse"},
        {"parse.constprop.0.isra.0", "parse"},
        {"parse.part.0", "parse.part.0"},
        {"parse.llvm.1234", "parse"},
        {"fopen@@GLIBC_2.2.5", "fopen"},
        {GET, GET},
        {GET, "db::Table::get"},
        {GET ".isra.0", "db::Table::get"},
        {GET, "db::Table::get(char const*, int) const"},
        {GET, "db::Table::get(char const *,int)"},
        {TEMPLATE, "db::sum"},
        {TEMPLATE, "db::sum<long>"},
        {TEMPLATE, "db::sum<long>(long*)"},
        {METHOD_OF_TEMPLATE, "std::vector::push_back"},
        {TAGGED, "db::name"},
        {TAGGED, "db::name()"},
        {LESS, "db::Key::operator<"},
        {"_ZN12_GLOBAL__N_14stepEv", "step"},
        {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"},
        {RUST, "mycr::parse"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (!symbol_matches(cases[i][0], cases[i][1]))
            fail_msg("'%s' does not find %s", cases[i][1], cases[i][0]);
}

static void test_what_is_another_function(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"parse", "pars"},
        {"parse", "parser"},
        {"parse.cold", "parse"},
        {"parse.cold", "parse.cold"},
        {"parse.part.0.cold", "parse"},
        {GET ".cold", "db::Table::get"},
        {GET, "get"},
        {GET, "db::Table"},
        {GET, "db::Table::get(int)"},
        {TEMPLATE, "db::sum<int>"},
        {LESS, "db::Key::operator"},
        {SHIFT, "db::Key::operator<"},
        {"_ZZ4workvENKUlvE_clEv", "work()"}, /* a lambda inside it */
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (symbol_matches(cases[i][0], cases[i][1]))
            fail_msg("'%s' finds %s", cases[i][1], cases[i][0]);
}

static void test_suggestions_are_as_in_the_source(UNUSED void **state) {
    static const char *const cases[][3] = {
        {"parse.isra.0", "prase", "parse"},
        {GET, "db::Table::got", "db::Table::get"},
        {GET, "Table::get", "db::Table::get"},
        {GET, "get", "db::Table::get"},
        {GET, "db::Table::get(long)", "db::Table::get(char const*, int) const"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        Nearest nearest = nearest_start(cases[i][1]);
        symbol_suggest(cases[i][0], &nearest);
        assert_string_equal(nearest.count > 0 ? nearest.best[0].text : "nothing", cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_users_may_type),
        cmocka_unit_test(test_what_is_another_function),
        cmocka_unit_test(test_suggestions_are_as_in_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
