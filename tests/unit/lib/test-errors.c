#include "lib/syscalls/errno-name.h"
#include "lib/util/error.h"
#include "lib/util/exit-status.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

static void test_set_and_prefix(UNUSED void **state) {
    Error error;
    assert_int_equal(error_set(&error, ENOENT, "no-such-mark", "no mark '%s'", "a%s"), -ENOENT);
    error_prefix(&error, "line %d: ", 3);
    assert_string_equal(error.code, "no-such-mark");
    assert_string_equal(error.message, "line 3: no mark 'a%s'");

    error_format(&error, error.code, "<%s>", error.message);
    assert_string_equal(error.message, "<line 3: no mark 'a%s'>");
}

static void test_an_error_is_never_a_success(UNUSED void **state) {
    assert_int_equal(error_set(NULL, 0, "bad-value", "errno was not set"), -EIO);
}

static void test_long_messages_are_cut(UNUSED void **state) {
    Error error;
    error_format(&error, "limit", "%5000s", "");
    error_prefix(&error, "first");
    assert_int_equal(strlen(error.message), sizeof(error.message) - 1);
    assert_non_null(text_after_prefix(error.message, "first "));
}

static void test_errno_names(UNUSED void **state) {
    static const struct {
        int64_t number;
        const char *label;
    } cases[] = {
        {ENOENT, "ENOENT"},   {EWOULDBLOCK, "EAGAIN"}, {EHWPOISON, "EHWPOISON"},
        {512, "ERESTARTSYS"}, {524, "ENOTSUPP"},       {0, "errno_0"},
        {41, "errno_41"},     {520, "errno_520"},      {(INT64_C(1) << 32) + 2, "errno_4294967298"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(errno_label(cases[i].number, &(ErrnoLabel){0}), cases[i].label);
}

static void test_exit_statuses(UNUSED void **state) {
    static const struct {
        const char *code;
        int status;
    } cases[] = {
        {"usage", 64},      {"unknown-syscall", 64}, {"bad-region", 64}, {"no-such-process", 64},
        {"bad-file", 65},   {"no-daemon", 69},       {"bad-reply", 69},  {"", 69},
        {"no-counter", 69}, {"not-permitted", 77},   {"bad-config", 78},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(exit_status_for_code(cases[i].code), cases[i].status);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_set_and_prefix),        cmocka_unit_test(test_an_error_is_never_a_success),
        cmocka_unit_test(test_long_messages_are_cut), cmocka_unit_test(test_errno_names),
        cmocka_unit_test(test_exit_statuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
