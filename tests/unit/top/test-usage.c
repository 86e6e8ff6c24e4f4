#include <math.h>

#include "client/top/usage.h"
#include "tests/unit/top/reports.h"

static void assert_usage(const UsageList *list, const char *name, double calls, double cycles) {
    for (const Usage *usage = list->items; usage < list->items + list->count; usage++)
        if (strcmp(usage->name, name) == 0) {
            assert_int_equal(usage->calls, calls);
            assert_int_equal(usage->totals[0], cycles);
            assert_true(isnan(usage->totals[2]));
            return;
        }
    fail_msg("no row is named %s", name);
}

static void usage_is_the_difference_of_running_totals(UNUSED void **state) {
    CLEANUP(report_freep)
    Report *earlier = report_of(10, ROW("'syscall':'read'", 100, 5000) "," ROW("'syscall':'brk'", 1, 9));
    CLEANUP(report_freep)
    Report *later = report_of(12, ROW("'syscall':'write'", 7, 70) "," ROW("'syscall':'brk'", 1, 9) "," ROW(
                                      "'syscall':'read'", 130, 5600));
    CLEANUP(usage_list_done) UsageList list = {0};

    assert_int_equal(usage_list_build(earlier, later, KEY_SYSCALL, NULL, &list), 0);
    assert_int_equal(list.count, 3);
    assert_true(list.seconds == 2);
    assert_usage(&list, "read", 30, 600);
    assert_usage(&list, "write", 7, 70);
    assert_usage(&list, "brk", 0, 0);
    assert_int_equal(list.sum.totals[0], 670);
}

static void folding_an_exited_process_is_no_new_usage(UNUSED void **state) {
    CLEANUP(report_freep)
    Report *earlier =
        report_of(1, ROW("'pid':5,'comm':'cc'", 1000, 90000) "," ROW("'pid':6,'comm':'sh'", 1, 10));
    CLEANUP(report_freep)
    Report *later = report_of(
        2, ROW("'pid':null,'comm':'cc','exited':true", 1004, 90300) "," ROW("'pid':6,'comm':'make'", 3, 50));
    CLEANUP(usage_list_done) UsageList list = {0};

    assert_int_equal(usage_list_build(earlier, later, KEY_PROCESS, NULL, &list), 0);
    assert_int_equal(list.count, 2);
    assert_usage(&list, "(exited or other)", 4, 300);
    assert_usage(&list, "make", 2, 40);
}

static void a_reused_pid_goes_by_its_new_name(UNUSED void **state) {
    CLEANUP(report_freep) Report *earlier = report_of(1, ROW("'pid':5,'comm':'old'", 10, 100));
    CLEANUP(report_freep)
    Report *later = report_of(
        2, ROW("'pid':5,'comm':'old','exited':true", 10, 100) "," ROW("'pid':5,'comm':'new'", 3, 50));
    CLEANUP(usage_list_done) UsageList list = {0};

    assert_int_equal(usage_list_build(earlier, later, KEY_PROCESS, NULL, &list), 0);
    assert_int_equal(list.count, 1);
    assert_usage(&list, "new", 3, 50);
}

static void an_estimate_that_only_drifts_is_no_usage(UNUSED void **state) {
    CLEANUP(report_freep)
    Report *earlier = report_of(1, ROW("'pid':5,'exited':true,'estimated':true", 900, 7000));
    CLEANUP(report_freep)
    Report *later = report_of(2, ROW("'pid':5,'exited':true,'estimated':true", 903, 7020));
    CLEANUP(usage_list_done) UsageList list = {0};

    later->rows.items[0].measured = earlier->rows.items[0].measured;
    assert_int_equal(usage_list_build(earlier, later, KEY_PROCESS, NULL, &list), 0);
    assert_int_equal(list.count, 0);

    usage_list_done(&list);
    assert_int_equal(usage_list_build(earlier, later, KEY_PROCESS, "5", &list), 0);
    assert_usage(&list, "-", 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usage_is_the_difference_of_running_totals),
        cmocka_unit_test(folding_an_exited_process_is_no_new_usage),
        cmocka_unit_test(an_estimate_that_only_drifts_is_no_usage),
        cmocka_unit_test(a_reused_pid_goes_by_its_new_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
