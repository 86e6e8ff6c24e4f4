/* What is written is read back with json-c, in its strict mode. */

#include <float.h>
#include <math.h>

#include "lib/util/json-reader.h"
#include "lib/util/json-writer.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

/* Empties the buffer. */
static json_object *read_back(Buffer *buffer) {
    json_tokener *tokener = json_tokener_new();
    json_object *value =
        json_parse_strictly(tokener, JSON_TOKENER_VALIDATE_UTF8, buffer->data, (int)buffer->length + 1);
    if (json_tokener_get_error(tokener) != json_tokener_success)
        fail_msg("not JSON: %s", buffer->data);
    json_tokener_free(tokener);
    buffer_clear(buffer);
    return value;
}

static void test_structure(UNUSED void **state) {
    CLEANUP(buffer_done) Buffer buffer = {0};
    JsonWriter writer = {.buffer = &buffer};
    jw_object_begin(&writer, NULL);
    jw_array_begin(&writer, "a");
    jw_object_begin(&writer, NULL);
    jw_object_end(&writer);
    jw_bool(&writer, NULL, false);
    jw_string(&writer, NULL, NULL);
    jw_array_end(&writer);
    jw_int(&writer, "\"", INT64_MIN);
    jw_uint(&writer, "u", UINT64_MAX);
    jw_string(&writer, "s", "\x1b\n\xff\xc2\x9b\\é");
    jw_object_end(&writer);
    assert_string_equal(buffer.data, "{\"a\":[{},false,null],\"\\\"\":-9223372036854775808,"
                                     "\"u\":18446744073709551615,\"s\":\"\\u001b\\n\\\\xff\\u009b\\\\é\"}");
}

static void test_forms_of_numbers(UNUSED void **state) {
    static const struct {
        double value;
        const char *as_double;
        const char *as_whole;
    } cases[] = {
        {4100, "4100.0", "4100"},
        {-0.0, "0.0", "0"},
        {-2.5, "-2.5", "-3"},
        {1.0 / 3, "0.333333333", "0"},
        {0.9999999999, "1.0", "1"},
        {0x1p63, "9.22337204e+18", "9223372036854775808"},
        {-DBL_MAX, "-1.79769313e+308", "-1.79769313e+308"},
        {NAN, "null", "null"},
        {INFINITY, "null", "null"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(buffer_done) Buffer buffer = {0};
        jw_double(&(JsonWriter){.buffer = &buffer}, NULL, cases[i].value);
        assert_string_equal(buffer.data, cases[i].as_double);
        buffer_clear(&buffer);
        jw_whole(&(JsonWriter){.buffer = &buffer}, NULL, cases[i].value);
        assert_string_equal(buffer.data, cases[i].as_whole);
    }
}

static void test_numbers_come_back(UNUSED void **state) {
    CLEANUP(buffer_done) Buffer buffer = {0};
    Random random = {3};
    for (int round = 0; round < 20000; round++) {
        const int64_t whole = (int64_t)random_any_size(&random);
        jw_int(&(JsonWriter){.buffer = &buffer}, NULL, whole);
        CLEANUP(json_object_putp) json_object *exact = read_back(&buffer);
        assert_int_equal(json_object_get_int64(exact), whole);

        const double value = ldexp((double)whole, (int)random_below(&random, 120) - 100);
        jw_double(&(JsonWriter){.buffer = &buffer}, NULL, value);
        CLEANUP(json_object_putp) json_object *rounded = read_back(&buffer);
        assert_true(json_object_is_type(rounded, json_type_double));
        assert_true(fabs(json_object_get_double(rounded) - value) <= fabs(value) * 5.1e-9);
    }
}

static void test_any_bytes_make_a_valid_string(UNUSED void **state) {
    CLEANUP(buffer_done) Buffer buffer = {0};
    Random random = {4};
    for (int round = 0; round < 20000; round++) {
        char text[12];
        random_text(&random, round % 2 ? NULL : "a\"\\\n\x01\x7f\xc2\xe2\x80\xae", text, sizeof(text));
        jw_string(&(JsonWriter){.buffer = &buffer}, NULL, text);
        assert_true(text_is_inert(buffer.data));

        CLEANUP(json_object_putp) json_object *value = read_back(&buffer);
        if (utf8_is_valid(text))
            assert_string_equal(json_object_get_string(value), text);
        else
            assert_contains(json_object_get_string(value), "\\x");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_structure),
        cmocka_unit_test(test_forms_of_numbers),
        cmocka_unit_test(test_numbers_come_back),
        cmocka_unit_test(test_any_bytes_make_a_valid_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
