#include <sys/mman.h>

#include "lib/util/file.h"
#include "tests/unit/unit.h"

typedef struct Scratch {
    int fd;
    char path[32];
} Scratch;

static void scratch_done(const Scratch *scratch) {
    close(scratch->fd);
}

static Scratch scratch_with(const char *bytes, size_t length) {
    Scratch scratch = {.fd = memfd_create("test", 0)};
    assert_int_equal(write(scratch.fd, bytes, length), length);
    snprintf(scratch.path, sizeof(scratch.path), "/proc/self/fd/%d", scratch.fd);
    return scratch;
}

static void test_whole_files_up_to_the_limit(UNUSED void **state) {
    static char bytes[50000];
    Random random = {2};
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (char)random_next(&random);

    static const size_t sizes[] = {0, 1, 4095, 4096, 4097, sizeof(bytes)};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        CLEANUP(scratch_done) const Scratch file = scratch_with(bytes, sizes[i]);
        AUTO_FREE char *content = NULL;
        size_t length = 0;
        assert_int_equal(file_read(file.path, sizes[i], &content, &length), 0);
        assert_int_equal(length, sizes[i]);
        assert_memory_equal(content, bytes, length);
        assert_int_equal(content[length], '\0');
        if (length > 0)
            assert_int_equal(file_read(file.path, length - 1, &content, NULL), -EFBIG);
    }
}

static void test_failures(UNUSED void **state) {
    char *content = NULL;
    assert_int_equal(file_read("/no/such/file", FILE_SMALL, &content, NULL), -ENOENT);
    assert_int_equal(file_read_line("/", &content), -EISDIR);
    assert_int_equal(file_read("/dev/zero", FILE_SMALL, &content, NULL), -EFBIG);
    assert_null(content);
}

static void test_a_file_with_no_size(UNUSED void **state) {
    AUTO_FREE char *line = NULL;
    assert_int_equal(file_read_line("/proc/sys/kernel/ostype", &line), 0);
    assert_string_equal(line, "Linux");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whole_files_up_to_the_limit),
        cmocka_unit_test(test_failures),
        cmocka_unit_test(test_a_file_with_no_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
