#include <locale.h>

#include "client/top/columns.h"
#include "client/top/draw.h"
#include "client/top/input.h"
#include "client/top/screen.h"
#include "lib/util/text.h"
#include "tests/unit/top/reports.h"

#define ODD_ROW ROW("'syscall':'\\u001b[2J\\u4e16\\u754c-with-a-name-that-is-far-too-long'", 1, 1)

static void data_done(Data *data) {
    usage_list_done(&data->usage);
    free(data->shown);
    report_free(data->earlier);
    report_free(data->later);
}

static Data two_seconds(void) {
    Data data = {
        .earlier =
            report_of(10, "{'syscall':'read','calls':100,'measured':100,'values':{'cycles':{'total':1000},"
                          "'instructions':{'total':200}}}"),
        .later = report_of(12, ROW("'syscall':'read'", 130, 1600) "," ODD_ROW),
    };
    assert_int_equal(usage_list_build(data.earlier, data.later, KEY_SYSCALL, NULL, &data.usage), 0);
    return data;
}

static void rates_are_for_a_second_and_means_for_a_call(UNUSED void **state) {
    static const struct {
        Field field;
        const char *text;
    } expected[] = {{FIELD_CALLS, "15"}, {FIELD_TOTAL, "300"}, {FIELD_MEAN, "20"}, {FIELD_IPC, "0.50"}};
    CLEANUP(data_done) Data data = two_seconds();
    View view = {.sort.field = FIELD_TOTAL};

    assert_int_equal(rows_arrange(&data, &view), 0);
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
        assert_string_equal(column_text((ColumnId){expected[i].field, 0}, &data, &view, data.shown[0]).text,
                            expected[i].text);
    assert_string_equal(column_text((ColumnId){FIELD_TOTAL, 2}, &data, &view, data.shown[0]).text,
                        NOT_COUNTED);
}

static void any_keys_at_any_size_stay_inside_the_width(UNUSED void **state) {
    static const int inputs[] = {
        INPUT_UP, INPUT_DOWN, INPUT_END, INPUT_PAGE_UP, INPUT_ENTER, INPUT_ESCAPE, INPUT_TAB, INPUT_BACKSPACE,
        '<',      '>',        'r',       'e',           't',         '/',          '?',       ' ',
        0xc3};
    CLEANUP(data_done) Data data = two_seconds();
    View view = {.sort.field = FIELD_TOTAL};
    unsigned short seed[3] = {4, 5, 6};

    data.syscalls = data.callers = data.later;
    for (int step = 0; step < 4000; step++) {
        setlocale(LC_CTYPE, step < 2000 ? "C.UTF-8" : "C");
        assert_int_equal(rows_arrange(&data, &view), 0);

        CLEANUP(page_done) Page page = {.width = 1 + (size_t)nrand48(seed) % 220};
        draw_screen(&page, 1 + (size_t)nrand48(seed) % 30, &data, &view);
        assert_false(page.failed);
        for (const Span *span = page.spans; span < page.spans + page.n_spans; span++) {
            assert_true(text_is_inert(span->text));
            assert_true(span->column + text_columns(span->text) <= page.width);
        }
        input_apply(inputs[(size_t)nrand48(seed) % ARRAY_SIZE(inputs)], &data, &view);
    }
    free(view.chosen);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_are_for_a_second_and_means_for_a_call),
        cmocka_unit_test(any_keys_at_any_size_stay_inside_the_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
