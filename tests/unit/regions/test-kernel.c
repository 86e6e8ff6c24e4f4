#include "daemon/regions/kernel.h"
#include "tests/unit/unit.h"

static char symbols[] = "0000000000000000 T __pfx_vfs_read\n"
                        "0000000000000000 T vfs_read\n"
                        "0000000000000000 t vfs_read.cold\n"
                        "0000000000000000 t vfs_readv\n"
                        "0000000000000000 t pick.constprop.0\n"
                        "0000000000000000 t split.part.0\n"
                        "0000000000000000 T split\n"
                        "0000000000000000 t twins.isra.0\n"
                        "0000000000000000 t twins.isra.1\n"
                        "0000000000000000 t show\n"
                        "0000000000000000 t show\t[loop]\n"
                        "0000000000000000 D jiffies\n"
                        "torn\n"
                        "0000000000000000 t ext4_sync_file\t[ext4]\n";

static int find(const char *name, char **ret, Error *error) {
    AUTO_FCLOSE FILE *file = fmemopen(symbols, strlen(symbols), "r");
    return kernel_function_find_in(file, name, ret, error);
}

static void test_found(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"vfs_read", "vfs_read"},         {"pick", "pick.constprop.0"},         {"split", "split"},
        {"twins.isra.1", "twins.isra.1"}, {"ext4_sync_file", "ext4_sync_file"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *found = NULL;
        assert_int_equal(find(cases[i][0], &found, NULL), 0);
        assert_string_equal(found, cases[i][1]);
    }
}

static void test_refused(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"vfs_raed", "no function 'vfs_raed' (did you mean 'vfs_read' or 'vfs_readv'?)"},
        {"jiffies", "no function 'jiffies'"},
        {"vfs_read.cold", "no function"},
        {"show", "2 functions named 'show'"},
        {"twins", "2 copies of 'twins'; name one, such as 'twins.isra.0'"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *found = NULL;
        Error error;
        assert_int_equal(find(cases[i][0], &found, &error), -EINVAL);
        assert_contains(error.message, cases[i][1]);
    }
}

static void test_a_hidden_list_refuses_nothing(UNUSED void **state) {
    AUTO_FCLOSE FILE *empty = tmpfile();
    AUTO_FREE char *found = NULL;
    assert_int_equal(kernel_function_find_in(empty, "vfs_read", &found, NULL), 0);
    assert_string_equal(found, "vfs_read");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_found),
        cmocka_unit_test(test_refused),
        cmocka_unit_test(test_a_hidden_list_refuses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
