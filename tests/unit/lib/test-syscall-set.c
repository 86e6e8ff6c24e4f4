#include <sys/syscall.h>

#include "lib/syscalls/syscall-set.h"
#include "lib/util/buffer.h"
#include "tests/unit/unit.h"

#define AUTO_SET CLEANUP(syscall_set_freep)

static SyscallSet *parse(const char *include, const char *exclude) {
    SyscallSet *set = NULL;
    Error error;
    if (syscall_set_parse(include, exclude, &set, &error) < 0)
        fail_msg("%s", error.message);
    return set;
}

static bool has(const SyscallSet *set, int64_t number) {
    return syscall_set_contains(set, host_abi(0), number);
}

static void test_everything_is_null(UNUSED void **state) {
    assert_null(parse(NULL, NULL));
    assert_null(parse("", "none"));
    assert_null(parse("read,all", NULL));
    assert_true(has(NULL, 999));
    assert_string_equal(syscall_set_text(NULL), "all");
}

static void test_a_name_holds_in_every_abi(UNUSED void **state) {
    AUTO_SET SyscallSet *set = parse("read", NULL);
    assert_true(syscall_set_contains(set, ABI_X86_64, 0));
    assert_true(syscall_set_contains(set, ABI_I386, 3));
    assert_true(syscall_set_contains(set, ABI_AARCH64, 63));
    assert_false(syscall_set_contains(set, ABI_X86_64, 3));
    assert_false(syscall_set_has_nameless(set));
}

static void test_only_a_name_names(UNUSED void **state) {
    AUTO_SET SyscallSet *set = parse("openat,%file,/^epoll,syscall_999,?no_such_call", "chdir");
    assert_true(syscall_set_names(set, host_abi(0), SYS_openat));
    assert_true(syscall_set_names(set, host_abi(0), 999));
    assert_true(has(set, SYS_unlinkat) && !syscall_set_names(set, host_abi(0), SYS_unlinkat));
    assert_true(has(set, SYS_epoll_ctl) && !syscall_set_names(set, host_abi(0), SYS_epoll_ctl));
    assert_false(has(set, SYS_chdir) || has(set, SYS_read) || has(set, 998));
}

static void test_mistakes(UNUSED void **state) {
    static const char *const cases[][3] = {
        {"opneat", NULL, "unknown syscall 'opneat' (did you mean 'openat'?)"},
        {NULL, "pread", "did you mean 'pread64'"},
        {"%netwrok", NULL, "did you mean '%network'"},
        {"network", NULL, "did you mean '%network'"},
        {"/^zzz", NULL, "no syscall matches"},
        {"/(", NULL, "not a regular expression"},
        {"/(a{99}){99}", NULL, "too complex"},
        {",", NULL, "names no syscall"},
        {"read,!", NULL, "must be followed"},
        {"read", "!write", "negated twice"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SyscallSet *set = NULL;
        Error error;
        assert_int_equal(syscall_set_parse(cases[i][0], cases[i][1], &set, &error), -EINVAL);
        assert_string_equal(error.code, "unknown-syscall");
        assert_contains(error.message, cases[i][2]);
    }
}

/* The model: a set is a mask over these numbers, and each item stands for a mask. */
static const int64_t probes[] = {SYS_read, SYS_readv, SYS_openat, SYS_socket, SYS_getppid, 998, 999, -1};
static const struct {
    const char *text;
    unsigned mask;
} items[] = {
    {"read", 0x01},       {"/^read", 0x03},  {"%desc", 0x07},       {"%file", 0x04},
    {"%net", 0x08},       {"getppid", 0x10}, {"syscall_998", 0x20}, {"999", 0x40},
    {"syscall_-1", 0x80}, {"all", 0xff},     {"none", 0},           {"?no_such_call", 0},
};

static unsigned add_random_items(Random *random, Buffer *text) {
    unsigned mask = 0;
    for (uint64_t count = random_below(random, 4); count > 0; count--) {
        const size_t i = random_below(random, ARRAY_SIZE(items));
        buffer_printf(text, "%s%s", items[i].text, count > 1 ? "," : "");
        mask |= items[i].mask;
    }
    return mask;
}

static void test_sets_follow_the_model_and_survive_their_text(UNUSED void **state) {
    Random random = {10};
    for (int round = 0; round < 1500; round++) {
        CLEANUP(buffer_done) Buffer include = {0};
        CLEANUP(buffer_done) Buffer exclude = {0};
        const unsigned wanted = add_random_items(&random, &include);
        const unsigned expected = (include.length > 0 ? wanted : 0xff) & ~add_random_items(&random, &exclude);

        AUTO_SET SyscallSet *set = parse(include.data, exclude.data);
        for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
            if (has(set, probes[i]) != (expected >> i & 1))
                fail_msg("'%s' less '%s' is wrong about %d", buffer_text(&include), buffer_text(&exclude),
                         (int)probes[i]);

        AUTO_SET SyscallSet *again = parse(syscall_set_text(set), NULL);
        AUTO_SET SyscallSet *copy = NULL;
        assert_int_equal(syscall_set_copy(set, &copy), 0);
        assert_true(syscall_set_equal(set, again) && syscall_set_equal(set, copy));

        AUTO_SET SyscallSet *smaller = parse(syscall_set_text(set), "999");
        assert_int_equal(syscall_set_equal(set, smaller), !has(set, 999));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_everything_is_null),
        cmocka_unit_test(test_a_name_holds_in_every_abi),
        cmocka_unit_test(test_only_a_name_names),
        cmocka_unit_test(test_mistakes),
        cmocka_unit_test(test_sets_follow_the_model_and_survive_their_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
