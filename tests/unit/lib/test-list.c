#include "lib/util/list.h"
#include "tests/unit/unit.h"

static void test_strings(UNUSED void **state) {
    CLEANUP(string_list_done) StringList list = {0};
    assert_int_equal(string_list_split(&list, ",a,, b\tc,", LIST_SEPARATORS), 0);
    assert_int_equal(string_list_add(&list, "d,e"), 0);
    assert_int_equal(list.count, 4);
    assert_string_equal(list.items[1], "b");
    assert_true(string_list_contains(&list, "d,e"));
    assert_false(string_list_contains(&list, "d"));

    CLEANUP(string_list_done) StringList copy = {0};
    assert_int_equal(string_list_copy(&list, &copy), 0);
    assert_true(string_list_equal(&list, &copy));
    copy.items[2][0] = 'x';
    assert_false(string_list_equal(&list, &copy));
    assert_false(string_list_equal(&list, &(StringList){0}));
}

static void test_ids_behave_as_a_bit_set(UNUSED void **state) {
    Random random = {5};
    for (int round = 0; round < 500; round++) {
        CLEANUP(id_list_done) IdList list = {0};
        uint64_t bits = 0;
        for (uint64_t steps = random_below(&random, 80); steps > 0; steps--) {
            const uint32_t bit = (uint32_t)random_below(&random, 64);
            bits |= UINT64_C(1) << bit;
            assert_int_equal(id_list_add(&list, bit << 26), 0); /* the upper half of the range too */
        }

        assert_int_equal(list.count, __builtin_popcountll(bits));
        for (uint32_t bit = 0; bit < 64; bit++)
            assert_int_equal(id_list_contains(&list, bit << 26), bits >> bit & 1);
        for (size_t i = 1; i < list.count; i++)
            assert_true(list.items[i - 1] < list.items[i]);

        CLEANUP(id_list_done) IdList copy = {0};
        assert_int_equal(id_list_copy(&list, &copy), 0);
        assert_true(id_list_equal(&list, &copy));
        assert_int_equal(id_list_add(&copy, 1), 0);
        assert_false(id_list_equal(&list, &copy));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_strings),
        cmocka_unit_test(test_ids_behave_as_a_bit_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
