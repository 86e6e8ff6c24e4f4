#include "lib/report/keys.h"
#include "tests/unit/unit.h"

static void test_order_is_kept_and_repeats_are_dropped(UNUSED void **state) {
    KeyList list = {0};
    assert_int_equal(key_list_parse("thread, syscall,thread", &list, NULL), 0);
    assert_int_equal(key_list_parse("op,syscall", &list, NULL), 0);
    assert_int_equal(list.count, 3);
    assert_memory_equal(list.items, ((Key[]){KEY_THREAD, KEY_SYSCALL, KEY_OP}), 3 * sizeof(Key));
    assert_int_equal(key_list_mask(&list), KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_SYSCALL) | KEY_BIT(KEY_OP));
}

static void test_every_name_gives_its_key(UNUSED void **state) {
    KeyList list = {0};
    for (Key key = 0; key < KEY_COUNT; key++) {
        assert_int_equal(key_list_parse(key_name(key), &list, NULL), 0);
        assert_int_equal(list.items[key], key);
    }
}

static void test_unknown_key_changes_nothing(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"cpu,thraed", "unknown key 'thraed' (did you mean 'thread'?)"},
        {"pid", "did you mean 'process'"},
        {"colour", "the keys are syscall, thread"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        KeyList list = {0};
        Error error;
        assert_int_equal(key_list_parse(cases[i][0], &list, &error), -EINVAL);
        assert_string_equal(error.code, "unknown-key");
        assert_contains(error.message, cases[i][1]);
        assert_int_equal(list.count, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_order_is_kept_and_repeats_are_dropped),
        cmocka_unit_test(test_every_name_gives_its_key),
        cmocka_unit_test(test_unknown_key_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
