/* tests/e2e/test_syscall_table.py holds the whole table against strace and the kernel's headers. */

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/syscalls/syscall-traits.h"
#include "tests/unit/unit.h"

static void test_names_and_numbers_lead_to_each_other(UNUSED void **state) {
    for (const Syscall *call = syscall_table; call < syscall_table + syscall_table_size; call++) {
        assert_ptr_equal(syscall_by_name(call->name), call);
        for (Abi abi = 0; abi < ABI_COUNT; abi++)
            assert_ptr_equal(syscall_by_number(abi, call->numbers[abi]),
                             call->numbers[abi] < 0 ? NULL : call);
    }
}

/* Since number 424, a new call has the same number everywhere. */
static void test_no_abi_lags_behind(UNUSED void **state) {
    assert_string_equal(syscall_name(ABI_X86_64, 469), "file_setattr");
    for (int number = 424; syscall_name(ABI_X86_64, number); number++) {
        const char *name = syscall_name(ABI_X86_64, number);
        if (strcmp(name, "memfd_secret") == 0 || strcmp(name, "map_shadow_stack") == 0)
            continue;
        for (Abi abi = 0; abi < ABI_COUNT; abi++)
            assert_int_equal(syscall_number(abi, name), number);
    }
}

static void test_labels(UNUSED void **state) {
    SyscallLabel label;
    assert_string_equal(syscall_label(host_abi(0), SYS_openat, &label), "openat");
    assert_string_equal(syscall_label(ABI_X32, 512, &label), "rt_sigaction");
    assert_string_equal(syscall_label(ABI_X86_64, 512, &label), "syscall_512");
    assert_string_equal(syscall_label(ABI_ARM, 0xf0005, &label), "set_tls");
    assert_string_equal(syscall_label(ABI_I386, INT64_MIN, &label), "syscall_-9223372036854775808");
    assert_int_equal(syscall_number(ABI_AARCH64, "open"), -1);
}

static SyscallTraits traits_of(Abi abi, const char *name) {
    return syscall_traits(abi, syscall_number(abi, name));
}

static void test_traits(UNUSED void **state) {
    assert_int_equal(traits_of(ABI_X86_64, "openat").path_argument, 1);
    assert_int_equal(traits_of(ABI_X86_64, "openat").fd_argument, -1);
    assert_int_equal(traits_of(ABI_X86_64, "fadvise64").op_argument, 3);
    assert_int_equal(traits_of(ABI_I386, "fadvise64").op_argument, 4);
    assert_int_equal(traits_of(ABI_ARM, "pread64").n_arguments, 6);
    assert_int_equal(syscall_traits(ABI_X86_64, 999).n_arguments, 6);
    assert_true(traits_of(ABI_AARCH64, "sendto").returns_bytes);
    assert_false(traits_of(ABI_AARCH64, "sendmmsg").returns_bytes);
    assert_true(traits_of(ABI_X32, "clone3").forks && traits_of(ABI_X32, "execveat").execs);
    assert_true(traits_of(ABI_I386, "sigreturn").sigreturns && traits_of(ABI_ARM, "close").closes);
}

static void test_traits_are_consistent(UNUSED void **state) {
    for (const Syscall *call = syscall_table; call < syscall_table + syscall_table_size; call++)
        for (Abi abi = 0; abi < ABI_COUNT; abi++) {
            const SyscallTraits traits = syscall_traits(abi, call->numbers[abi]);
            if (traits.n_arguments > 6 || (traits.op_argument >= 0) != (traits.op_mask != 0) ||
                (traits.closes && traits.fd_argument < 0))
                fail_msg("the signature of %s in %s does not fit its traits", call->name, abi_name(abi));
        }
}

static void test_operations(UNUSED void **state) {
    static const struct {
        const char *syscall;
        uint32_t argument;
        const char *name;
    } cases[] = {
        {"futex", FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, "FUTEX_WAIT_BITSET"},
        {"fcntl", F_SETFD, "F_SETFD"},
        {"ioctl", FIONREAD, "FIONREAD"},
        {"madvise", MADV_DONTNEED, "MADV_DONTNEED"},
        {"flock", LOCK_EX | LOCK_NB, "LOCK_EX"},
        {"lseek", SEEK_END, "SEEK_END"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const uint32_t op = cases[i].argument & syscall_op_mask(cases[i].syscall);
        assert_string_equal(syscall_op_name(cases[i].syscall, op) ?: "no name", cases[i].name);
    }
    assert_null(syscall_op_name("fcntl", 987654));
    assert_null(syscall_op_name("read", 0));
    assert_int_equal(syscall_op_mask(NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names_and_numbers_lead_to_each_other),
        cmocka_unit_test(test_no_abi_lags_behind),
        cmocka_unit_test(test_labels),
        cmocka_unit_test(test_traits),
        cmocka_unit_test(test_traits_are_consistent),
        cmocka_unit_test(test_operations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
