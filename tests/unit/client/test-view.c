/* What only a machine with a PMU, or one in trouble, would make the client show. */
#include <math.h>

#include "client/view/view.h"
#include "lib/report/merge.h"
#include "lib/report/read.h"
#include "lib/report/sort.h"
#include "tests/unit/unit.h"

/* With ' for ". */
static const char sample[] =
    "{'format':1,'profile':'default','host':{'arch':'x86_64'},'window':{'seconds':8040},'by':['syscall'],"
    "'scope':{'description':'all processes'},'scope_totals':{'cycles':90000000000},"
    "'scope_net':{'cycles':{'total':80000000000,'error':3000000000}},"
    "'events':[{'name':'cycles','status':'counting'},{'name':'instructions','status':'counting'},"
    "{'name':'cache-misses','status':'partial','reason':'CPU 3 has no free counter'},"
    "{'name':'cpu-time','unit':'ns','status':'counting'}],"
    "'rows':[{'syscall':'write','abi':'x86_64','calls':1200000,'measured':5,'ratios':{'ipc':0.71},'values':{"
    "'cycles':{'total':12900000000,'mean':10750},'instructions':{'total':9159000000,'mean':7632},"
    "'cache-misses':{'total':17040000,'mean':14.2},'cpu-time':{'total':4300000000,'mean':3583}}},"
    "{'syscall':'getppid','abi':'i386','calls':2000000,'errors':1,'measured':5,'ratios':{'ipc':0.4},'values':"
    "{"
    "'cycles':{'total':240000000,'mean':120,'near_bias':true},'instructions':{'total':96000000,'mean':48},"
    "'cache-misses':null,'cpu-time':{'total':80000000,'mean':40}}}],"
    "'totals':{'calls':3200000,'measured':1216000,'values':{'cycles':{'total':13140000000}}},"
    "'lost':{'unpaired':2,'table_full':0,'probe_misses':0,'causes':["
    "{'of':'calls','cause':'a','count':1,'reason':'of "
    "this'},{'of':'passes','cause':'b','count':1,'reason':'of that'}]},"
    "'warnings':[]}";

static Report *parse_sample(void) {
    AUTO_FREE char *text = strdup(sample);
    Report *report = NULL;

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_int_equal(report_parse(text, strlen(text), "sample", &report, NULL), 0);
    return report;
}

static void test_the_table_at_80_columns(UNUSED void **state) {
    CLEANUP(report_freep) Report *report = parse_sample();
    AUTO_FREE char *text = NULL;
    size_t length;
    Output output = {.file = open_memstream(&text, &length)};
    CLEANUP(view_done) View view = {.options = &(Options){0}, .output = &output};

    setenv("COLUMNS", "80", true);
    assert_int_equal(view_show(&view, report, NULL), 0);
    output_done(&output);
    assert_string_equal(text, "default | 2h 14m | all processes | measured 38% | lost 2\n"
                              "Partly counted: cache-misses: CPU 3 has no free counter\n"
                              "SYSCALL         CALLS  ERR%  CYCLES  SHARE  CYC/CALL    IPC      MISS/CALL\n"
                              "write            1.2M   0.0   12.9G    98%     10.8k   0.71           14.2\n"
                              "getppid (i386)   2.0M  <0.1  240.0M   1.8%      ~120  ~0.40  <not counted>\n"
                              "Syscalls are 16% of all cycles (80.0G +/- 3.0G, net of the probe).\n"
                              "~ marks a cost that is within the error of subtracting the probe's overhead.\n"
                              "Lost: the cost of 1 call, because of this.\n"
                              "Lost: the cost of 1 pass, because of that.\n");
}

static void test_a_run_that_could_not_count_is_no_zero_in_the_mean(UNUSED void **state) {
    CLEANUP(report_freep) Report *whole = parse_sample();
    CLEANUP(report_freep) Report *starved = parse_sample();
    CLEANUP(report_freep) Report *mean = NULL;

    starved->rows.items[0].values[2] = starved->rows.items[1].values[2];
    assert_int_equal(report_merge((const Report *[]){whole, starved, whole}, 3, &mean, NULL), 0);
    assert_int_equal(report_sort(mean, "cycles.mean", NULL), 0);

    const ReportValue *misses = &mean->rows.items[0].values[2];
    assert_true(misses->total == 17040000 && isnan(misses->run_totals.items[1]) &&
                isnan(misses->run_means.items[1]));
    assert_false(mean->rows.items[1].values[2].present);
    assert_true(mean->rows.items[1].values[0].near_bias);
    assert_true(mean->lost.unpaired == 6 && mean->lost.n_causes == 2 && mean->lost.causes[1].count == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_table_at_80_columns),
        cmocka_unit_test(test_a_run_that_could_not_count_is_no_zero_in_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
