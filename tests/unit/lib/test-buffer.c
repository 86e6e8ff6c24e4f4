#include "lib/util/buffer.h"
#include "tests/unit/unit.h"

static void test_empty(UNUSED void **state) {
    Buffer buffer = {0};
    assert_string_equal(buffer_text(&buffer), "");
    AUTO_FREE char *text = buffer_take(&buffer);
    assert_string_equal(text, "");
    assert_null(buffer.data);
}

static void test_holds_what_a_memory_stream_holds(UNUSED void **state) {
    Random random = {1};
    for (int round = 0; round < 200; round++) {
        CLEANUP(buffer_done) Buffer buffer = {0};
        AUTO_FREE char *expected = NULL;
        size_t length = 0;
        FILE *stream = open_memstream(&expected, &length);

        for (uint64_t steps = random_below(&random, 30); steps > 0; steps--) {
            char text[300];
            random_text(&random, NULL, text, sizeof(text));
            const int width = (int)random_below(&random, 2) * (int)random_below(&random, 600);
            fprintf(stream, "%*s", width, text);
            if (width > 0)
                buffer_printf(&buffer, "%*s", width, text);
            else
                buffer_add(&buffer, text);
        }
        fclose(stream);
        assert_int_equal(buffer.length, length);
        assert_string_equal(buffer_text(&buffer), expected);
    }
}

static void test_a_failure_sticks_until_cleared(UNUSED void **state) {
    CLEANUP(buffer_done) Buffer buffer = {0};
    buffer_add(&buffer, "kept");
    assert_null(buffer_reserve(&buffer, SIZE_MAX));
    buffer_printf(&buffer, "%s", "dropped");
    assert_true(buffer.failed);
    assert_string_equal(buffer_text(&buffer), "kept");

    buffer_clear(&buffer);
    buffer_add(&buffer, "again");
    assert_string_equal(buffer_text(&buffer), "again");

    buffer_reserve(&buffer, SIZE_MAX);
    assert_null(buffer_take(&buffer));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_empty),
        cmocka_unit_test(test_holds_what_a_memory_stream_holds),
        cmocka_unit_test(test_a_failure_sticks_until_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
