#include <locale.h>
#include <wchar.h>

#include "lib/util/text.h"
#include "tests/unit/unit.h"

static void test_decoding_agrees_with_libc(UNUSED void **state) {
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        skip();

    Random random = {8};
    for (int round = 0; round < 200000; round++) {
        char text[6];
        random_text(&random, round % 2 ? NULL : "\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4", text,
                    sizeof(text));
        wchar_t expected = 0;
        const size_t length = mbrtowc(&expected, text, strlen(text) + 1, &(mbstate_t){0});
        /* glibc still takes the values beyond Unicode that UTF-8 once had. */
        const bool valid = length >= 1 && length <= 4 && expected <= 0x10ffff;

        uint32_t character = 0;
        assert_int_equal(utf8_decode(text, &character), valid ? length : 0);
        assert_int_equal(character, valid ? expected : 0);
    }
}

static void test_inert_forms(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"", ""},
        {"naïve 日本 \\x", "naïve 日本 \\x"},
        {"\x1b[2J\t\n\x7f", "\\x1b[2J\\x09\\x0a\\x7f"},
        {"\xc2\x9b", "\\u009b"},
        {"a\xe2\x80\xa8z", "a\\u2028z"},
        {"cut \xe6\x97", "cut \\xe6\\x97"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *inert = text_inert(cases[i][0]);
        assert_string_equal(inert, cases[i][1]);
    }
}

static void test_any_bytes_become_inert_and_stay_so(UNUSED void **state) {
    Random random = {9};
    for (int round = 0; round < 20000; round++) {
        char text[16];
        random_text(&random, round % 2 ? NULL : "a\\\x1b\xe2\x80\xae\xc2", text, sizeof(text));
        AUTO_FREE char *once = text_inert(text);
        AUTO_FREE char *twice = text_inert(once);
        assert_string_equal(once, twice);
        assert_true(utf8_is_valid(once));
        assert_int_equal(text_is_inert(text), strcmp(text, once) == 0);
        for (const char *byte = once; *byte; byte++)
            assert_true((unsigned char)*byte >= ' ' && *byte != 0x7f);
    }
}

static void test_ends(UNUSED void **state) {
    assert_string_equal(text_trim((char[]){" \ta b\r\n"}), "a b");
    assert_string_equal(text_trim((char[]){"  "}), "");
    assert_string_equal(text_after_prefix("usdt:x", "usdt:"), "x");
    assert_null(text_after_prefix("us", "usdt:"));
    assert_true(text_has_suffix("cpu-time", "-time"));
    assert_false(text_has_suffix("time", "-time"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_decoding_agrees_with_libc),
        cmocka_unit_test(test_inert_forms),
        cmocka_unit_test(test_any_bytes_become_inert_and_stay_so),
        cmocka_unit_test(test_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
