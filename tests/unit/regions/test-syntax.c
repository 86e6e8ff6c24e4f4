#include "daemon/regions/syntax.h"
#include "tests/unit/unit.h"

static void test_functions(UNUSED void **state) {
    static const struct {
        const char *text;
        RegionKind kind;
        const char *binary;
        const char *function;
    } cases[] = {
        {"r=/bin/x:main", REGION_FUNCTION, "/bin/x", "main"},
        {"r=/a=b/../x:f.isra.0", REGION_FUNCTION, "/a=b/../x", "f.isra.0"},
        {"r=libc:log(char const*, ...)", REGION_FUNCTION, "libc", "log(char const*, ...)"},
        {"r=x:db::Key::operator==", REGION_FUNCTION, "x", "db::Key::operator=="},
        {"r=x:usdt::fire", REGION_FUNCTION, "x", "usdt::fire"},
        {"r=kernel:vfs_read", REGION_KERNEL, "kernel", "vfs_read"},
        {"r=./kernel:boot", REGION_FUNCTION, "./kernel", "boot"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(region_syntax_done) RegionSyntax syntax = {0};
        assert_int_equal(region_syntax_parse(cases[i].text, &syntax, NULL), 0);
        assert_string_equal(syntax.name, "r");
        assert_int_equal(syntax.kind, cases[i].kind);
        assert_string_equal(syntax.binary, cases[i].binary);
        assert_string_equal(syntax.function, cases[i].function);
    }
}

static void assert_point(const Point *point, const char *expected) {
    char text[128];
    if (point->kind == POINT_USDT)
        snprintf(text, sizeof(text), "probe %s of %s", point->probe, point->provider);
    else
        snprintf(text, sizeof(text), "line %d of %s", point->line, point->file);
    assert_string_equal(text, expected);
}

static void test_pairs(UNUSED void **state) {
    static const char *const cases[][3] = {
        {"r=x:a.c:10..b.c:20", "line 10 of a.c", "line 20 of b.c"},
        {"r=x:a.c:10..20", "line 10 of a.c", "line 20 of a.c"},
        {"r=x:../a.c:10..../a.c:20", "line 10 of ../a.c", "line 20 of ../a.c"},
        {"r=x:usdt:db:go..usdt:db:stop", "probe go of db", "probe stop of db"},
        {"r=x:usdt:db:go..a.c:7", "probe go of db", "line 7 of a.c"},
        {"r=x:a.c:7..usdt:db:stop", "line 7 of a.c", "probe stop of db"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(region_syntax_done) RegionSyntax syntax = {0};
        assert_int_equal(region_syntax_parse(cases[i][0], &syntax, NULL), 0);
        assert_int_equal(syntax.kind, REGION_PAIR);
        assert_point(&syntax.begin, cases[i][1]);
        assert_point(&syntax.end, cases[i][2]);
    }
}

static void test_mistakes(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"", "has no name"},
        {"=x:f", "has no name"},
        {"x:operator=", "has no name"},
        {"a b=x:f", "cannot name a region"},
        {"a123456789b123456789c123456789d123456789e123456789f123456789g123=x:f", "cannot name a region"},
        {"r=x", "needs a binary and a place"},
        {"r=x:", "needs a binary and a place"},
        {"r=:f", "needs a binary and a place"},
        {"r=x:a.c:10", "no end"},
        {"r=x:a.c:10..", "no end"},
        {"r=x:usdt:db:go", "no end"},
        {"r=x:a.c:0..5", "'a.c:0' is neither"},
        {"r=x:a.c:1..4294967297", "'4294967297' is neither"},
        {"r=x:a.c:1..main", "'main' is neither"},
        {"r=x:usdt:db:go..12", "'12' is neither"},
        {"r=x:usdt:go..usdt:stop", "'usdt:go' is not a USDT probe"},
        {"r=kernel:open.c:1..2", "a whole function"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        RegionSyntax syntax;
        Error error;
        assert_int_equal(region_syntax_parse(cases[i][0], &syntax, &error), -EINVAL);
        assert_string_equal(error.code, "bad-region");
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_functions),
        cmocka_unit_test(test_pairs),
        cmocka_unit_test(test_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
