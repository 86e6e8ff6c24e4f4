#include "client/trace/call-text.h"
#include "lib/util/json-reader.h"
#include "lib/util/json-writer.h"
#include "tests/unit/unit.h"

static char *event_names[] = {"cycles", "cpu-time"};
static const StringList events = {event_names, ARRAY_SIZE(event_names)};

static const char sample[] = "{\"type\":\"call\",\"tid\":7,\"later\":{\"tid\":1,\"a\":[{\"type\":2}]},"
                             "\"comm\":\"\\ud83d\\ude00\\u00e9\\\"\","
                             "\"args\":[\"0x1\",\"0x2\"],\"return\":null, \"values\": "
                             "{\"cpu-time\":-12,\"cycles\":null},\"weight\":3}";

static void test_members_are_found_and_unknown_ones_skipped(UNUSED void **state) {
    AUTO_FREE char *line = strdup(sample);
    Record record;

    assert_true(record_parse(line, &events, &record));
    assert_string_equal(record.type, "call");
    assert_string_equal(record.tid, "7");
    assert_string_equal(record.comm, "\U0001f600\u00e9\"");
    assert_string_equal(record.arguments[1], "0x2");
    assert_string_equal(record.values[1], "-12");
    assert_string_equal(record.weight, "3");
    assert_null(record.arguments[2]);
    assert_null(record.returned);
    assert_null(record.values[0]);
}

static void test_text_is_read_as_json_c_reads_it(UNUSED void **state) {
    Random random = {2};

    for (int i = 0; i < 5000; i++) {
        CLEANUP(buffer_done) Buffer line = {0};
        JsonWriter writer = {.buffer = &line};
        char path[40];
        Record record;

        random_text(&random, i % 2 ? NULL : "\"\\/u0:,{}]\n\xc2\x9b\xe2\x80\xae", path, sizeof(path));
        jw_object_begin(&writer, NULL);
        jw_string(&writer, "path", path);
        jw_string(&writer, "type", "call");
        jw_object_end(&writer);

        CLEANUP(json_object_putp) json_object *expected = json_tokener_parse(line.data);
        assert_true(record_parse(line.data, &events, &record));
        assert_string_equal(record.path, json_text(expected, "path"));
    }
}

/* Under a sanitizer this also shows that a damaged line is never read past its end. */
static void test_a_line_cut_short_is_refused(UNUSED void **state) {
    Random random = {3};
    Record record;

    for (size_t length = 0; length < strlen(sample); length++) {
        AUTO_FREE char *line = strndup(sample, length);
        assert_false(record_parse(line, &events, &record));

        for (int i = 0; length > 0 && i < 50; i++) {
            AUTO_FREE char *damaged = strndup(sample, length);
            damaged[random_below(&random, length)] = "\"\\{[:,u "[random_below(&random, 8)];
            record_parse(damaged, &events, &record);
        }
    }
}

static void test_calls_as_text(UNUSED void **state) {
    static const struct {
        Record record;
        const char *text;
    } cases[] = {
        {{.syscall = "openat",
          .arguments = {"0xffffff9c", "0x1", "0x80000", "0x0", "0x9"},
          .path = "a\"\n",
          .result = "ENOENT"},
         "openat(AT_FDCWD, \"a\\\"\\x0a\", 0x80000, 0) = -1 ENOENT"},
        {{.syscall = "close", .arguments = {"0xffffffffffffffff"}, .result = "interrupted"},
         "close(-1) = ? interrupted"},
        {{.syscall = "futex",
          .arguments = {"0x7f0000000000", "0x81", "0x1"},
          .result = "ok",
          .returned = "0"},
         "futex(0x7f0000000000, FUTEX_WAKE|0x80, 1) = 0"},
        {{.syscall = "brk", .arguments = {"0x0"}, .result = "ok", .returned = "139637976727552"},
         "brk(0) = 0x7f0000000000"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(buffer_done) Buffer line = {0};
        call_add_text(&line, &cases[i].record);
        assert_string_equal(buffer_text(&line), cases[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_members_are_found_and_unknown_ones_skipped),
        cmocka_unit_test(test_text_is_read_as_json_c_reads_it),
        cmocka_unit_test(test_a_line_cut_short_is_refused),
        cmocka_unit_test(test_calls_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
