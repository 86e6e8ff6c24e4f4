#include <ftw.h>

#include "daemon/history/answer/answer.h"
#include "tests/unit/history/made-up.h"
#include "tests/unit/profile/near.h"

/* 2026-01-01 */
#define EPOCH_MS (INT64_C(1767225600) * SECOND_MS)

typedef struct Rig {
    Archive archive;
    Source source;
    char folder[32];
} Rig;

static int set_up(void **state) {
    Rig *rig = calloc(1, sizeof(Rig));
    assert_non_null(rig);
    *rig = (Rig){ARCHIVE_INIT, made_up_source("1", "first", "6.1"), "/tmp/pmusys-test-XXXXXX"};
    assert_non_null(mkdtemp(rig->folder));
    archive_open(&rig->archive, "", 0);
    *state = rig;
    return 0;
}

static int remove_file(const char *path, UNUSED const struct stat *info, UNUSED int type,
                       UNUSED struct FTW *at) {
    return remove(path);
}

static int tear_down(void **state) {
    AUTO_FREE Rig *rig = *state;

    archive_close(&rig->archive);
    source_done(&rig->source);
    return nftw(rig->folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

static void restart(Rig *rig, const char *instance, const char *boot, const char *kernel) {
    source_done(&rig->source);
    rig->source = made_up_source(instance, boot, kernel);
}

static void store(Rig *rig, Step *step) {
    archive_add(&rig->archive, &rig->source, step, 1, NULL);
    assert_string_equal(rig->archive.failure, "");
    step_done(step);
}

static void store_reads(Rig *rig, int64_t start_ms, int64_t length_ms, double calls, double mean_ns) {
    Step step;

    made_up_begin(&step, EPOCH_MS + start_ms, length_ms);
    made_up_calls(&step, "read", "cat", calls, mean_ns);
    store(rig, &step);
}

/* NULL if nothing was measured. */
static Report *ask(Rig *rig, const char *by, int64_t from_ms, int64_t to_ms, Versus versus) {
    Question question = {
        .from_ms = EPOCH_MS + from_ms, .to_ms = EPOCH_MS + to_ms, .versus = versus, .source = rig->source};
    Report *report = NULL;
    Error error;

    question.open.start_ms = question.open.end_ms = TIME_MS_MAX;
    question.query.events = "cpu-time";
    assert_int_equal(key_list_parse(by, &question.query.by, NULL), 0);
    if (history_report(&rig->archive, &question, &report, &error) < 0)
        assert_string_equal(error.code, "no-history");
    return report;
}

static int64_t offset_of(const char *time) {
    int64_t ms = 0;

    assert_int_equal(wall_time_parse(time, 0, 0, &ms, NULL), 0);
    return ms - EPOCH_MS;
}

typedef struct Known {
    int64_t start_ms;
    int64_t end_ms;
    double calls;
} Known;

static void check_window(Rig *rig, const Known *steps, size_t count, int64_t from_ms, int64_t to_ms) {
    CLEANUP(report_freep) Report *report = ask(rig, "syscall,comm", from_ms, to_ms, VERSUS_NONE);
    const int64_t start_ms = report ? offset_of(report->start) : 0;
    const int64_t end_ms = report ? offset_of(report->history.end) : 0;
    const Known *peak = NULL;
    int64_t measured_ms = 0;
    double calls = 0;

    for (const Known *step = steps; step < steps + count; step++)
        if (step->start_ms >= start_ms && step->end_ms <= end_ms) {
            calls += step->calls;
            measured_ms += step->end_ms - step->start_ms;
            peak = !peak || step->calls > peak->calls ? step : peak;
        } else
            assert_true(step->end_ms <= from_ms || step->start_ms >= to_ms);
    if (!report || !peak)
        return;
    assert_int_equal(report->rows.count, 1);
    assert_near(report->rows.items[0].calls, calls, 0);
    assert_near(report->rows.items[0].values[0].total, calls * 1000, 0);
    assert_near(report->seconds * SECOND_MS, (double)measured_ms, 0.01);
    assert_int_equal(offset_of(report->rows.items[0].peak), peak->start_ms);

    double unmeasured = 0;
    for (size_t i = 0; i < report->history.n_gaps; i++)
        unmeasured += report->history.gaps[i].seconds;
    assert_near((report->seconds + unmeasured) * SECOND_MS,
                (double)(MAX(end_ms, to_ms) - MIN(start_ms, MAX(from_ms, steps[0].start_ms))), 0.01);
}

/* It is longer than the finest steps are kept. Each step has its own number of calls. */
static void test_any_window_is_the_sum_of_its_steps(void **state) {
    enum {
        COUNT = 900
    };
    Rig *rig = *state;
    Random random = {1};
    Known steps[COUNT];
    int64_t now_ms = 0;

    for (size_t i = 0; i < COUNT; i++) {
        const int64_t unit_ms = i / 100 % 2 ? STEP_MS : 10 * MINUTE_MS;
        if (random_below(&random, 60) == 0)
            now_ms += SECOND_MS + (int64_t)random_below(&random, 20 * MINUTE_MS);
        steps[i] = (Known){now_ms, (now_ms / unit_ms + 1) * unit_ms, (double)(1 + i * 7 % COUNT)};
        store_reads(rig, now_ms, steps[i].end_ms - now_ms, steps[i].calls, 1000);
        now_ms = steps[i].end_ms;
    }
    for (int i = 0; i < 60; i++) {
        const int64_t from_ms =
            steps[random_below(&random, COUNT)].start_ms + (int64_t)random_below(&random, 2) * 4321;
        check_window(rig, steps, COUNT, from_ms,
                     from_ms + 1 + (int64_t)(random_any_size(&random) % (uint64_t)now_ms));
    }
}

static void test_it_keeps_14_days_of_measuring_whatever_the_clock_says(void **state) {
    Rig *rig = *state;

    for (int64_t ms = 0; ms < 16 * DAY_MS; ms += 2 * HOUR_MS)
        store_reads(rig, ms, 2 * HOUR_MS, 1, 1000);
    store_reads(rig, 400 * DAY_MS, 2 * HOUR_MS, 1, 1000);

    CLEANUP(report_freep) Report *report = ask(rig, "syscall", 0, 500 * DAY_MS, VERSUS_NONE);
    assert_near(report->seconds * SECOND_MS, 14 * DAY_MS, 2 * HOUR_MS);
    assert_near(report->rows.items[0].calls, 14 * 12, 1);
}

static void test_time_that_comes_twice_is_counted_twice_and_said(void **state) {
    Rig *rig = *state;

    for (int pass = 0; pass < 2; pass++)
        for (int64_t ms = 0; ms < 2 * MINUTE_MS; ms += STEP_MS)
            store_reads(rig, ms, STEP_MS, 10, 1000);

    CLEANUP(report_freep) Report *report = ask(rig, "syscall", 0, HOUR_MS, VERSUS_NONE);
    assert_near(report->rows.items[0].calls, 240, 0);
    assert_near(report->seconds, 240, 0);
    assert_contains(report->warnings.items[0], "clock was set back");
}

static void test_versus_tells_more_calls_from_dearer_calls(void **state) {
    Rig *rig = *state;

    for (int64_t ms = 0; ms < 10 * MINUTE_MS; ms += STEP_MS) {
        const bool is_later = ms >= 5 * MINUTE_MS;
        Step step;
        made_up_begin(&step, EPOCH_MS + ms, STEP_MS);
        made_up_calls(&step, "read", "steady", 9000, 1000);
        made_up_calls(&step, "read", "busier", is_later ? 500 : 100, 1000);
        made_up_calls(&step, "write", "dearer", 100, is_later ? 4000 : 1000);
        made_up_calls(&step, "close", is_later ? "come" : "gone", is_later ? 200 : 100, 1000);
        store(rig, &step);
    }

    CLEANUP(report_freep)
    Report *report = ask(rig, "syscall,comm", 5 * MINUTE_MS, 10 * MINUTE_MS, VERSUS_PREVIOUS);
    static const struct {
        const char *comm;
        const char *cause;
        double change;
    } expected[] = {
        {"busier", "calls", 400}, {"dearer", "cost", 300}, {"come", "new", 200}, {"gone", "gone", -100}};
    assert_int_equal(report->rows.count, 5);
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        const ReportRow *row = &report->rows.items[i];
        assert_string_equal(row->keys[KEY_COMM].text, expected[i].comm);
        assert_string_equal(row->versus->cause, expected[i].cause);
        assert_near(row->versus->change, expected[i].change * 30 * 1000, 0);
    }
}

static void test_versus_boot_ranks_by_the_cost_of_a_call(void **state) {
    Rig *rig = *state;
    Step step;

    store_reads(rig, 0, HOUR_MS, 100, 9000);
    restart(rig, "2", "second", "6.1");
    made_up_begin(&step, EPOCH_MS + 2 * HOUR_MS, 2 * HOUR_MS);
    made_up_calls(&step, "read", NULL, 200, 1000);
    made_up_calls(&step, "write", NULL, 200, 1000);
    store(rig, &step);
    restart(rig, "3", "third", "6.12");
    made_up_begin(&step, EPOCH_MS + 5 * HOUR_MS, HOUR_MS);
    made_up_calls(&step, "read", NULL, 100, 1500);
    made_up_calls(&step, "write", NULL, 9000, 1000);
    store(rig, &step);

    CLEANUP(report_freep) Report *report = ask(rig, "syscall", 0, DAY_MS, VERSUS_BOOT);
    assert_string_equal(report->versus.kernel, "6.1");
    assert_string_equal(row_syscall(&report->rows.items[0]), "read");
    assert_near(report->rows.items[0].versus->calls, 100, 0);
    assert_near(report->rows.items[0].versus->change_by_cost, 100 * 500, 0);

    CLEANUP(report_freep) Report *whole = ask(rig, "syscall", 0, 6 * HOUR_MS, VERSUS_NONE);
    assert_int_equal(whole->history.n_changes, 2);
    assert_string_equal(whole->history.changes[0].what, "reboot");
    assert_string_equal(whole->history.changes[1].what, "kernel");
    assert_int_equal(whole->history.n_gaps, 2);
}

static void test_a_busy_host_keeps_to_its_bytes_and_its_sums_stay_exact(void **state) {
    enum {
        COUNT = 60
    };
    Rig *rig = *state;
    double calls = 0;
    double ns = 0;

    for (int64_t i = 0; i < COUNT; i++) {
        Step step;
        made_up_begin(&step, EPOCH_MS + i * STEP_MS, STEP_MS);
        made_up_busy(&step);
        made_up_calls(&step, "getpid", "burst", i == 40 ? 1e5 : 0, 10000);
        FOR_EACH_ENTRY(entry, &step.sections[SECTION_SYSCALLS]) {
            calls += entry->figures[ROW_CALLS];
            ns += entry->figures[ROW_CPU_TIME];
        }
        store(rig, &step);
    }
    CLEANUP(statement_done)
    Statement size =
        statement_new(&rig->archive.database, "SELECT sum(bytes) FROM steps WHERE tier = 0", NO_NUMBERS);
    assert_true(statement_next(&size));
    assert_true((size_t)statement_number(&size, 0) <= tiers[0].step_bytes * (COUNT + 16 + 4));

    CLEANUP(report_freep) Report *report = ask(rig, "comm", 0, COUNT * STEP_MS, VERSUS_NONE);
    const ReportRow *burst = NULL;
    for (const ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++) {
        calls -= row->calls;
        ns -= row->values[0].total;
        burst = strcmp(row->keys[KEY_COMM].text, "burst") == 0 ? row : burst;
    }
    assert_near(calls, 0, 0);
    assert_near(ns, 0, 0);
    assert_near(burst ? burst->calls : 0, 1e5, 0);
    assert_int_equal(burst ? offset_of(burst->peak) : 0, 40 * STEP_MS);
}

/* The steps cannot be compressed, and are too large for their allowance. */
static void fill(Rig *rig, int64_t first, int64_t count, uint64_t limit) {
    Random random = {2};

    for (int64_t i = first; i < first + count; i++) {
        Step step;
        made_up_begin(&step, EPOCH_MS + i * MINUTE_MS, MINUTE_MS);
        made_up_calls(&step, "read", "cat", 1, 1000);
        for (int fact = 0; fact < 800; fact++) {
            char name[16];
            snprintf(name, sizeof(name), "%d", fact);
            double *pair = figures_at(&step.sections[SECTION_FACTS], FIELDS(name));
            pair[0] = (double)random_next(&random);
            pair[1] = (double)random_next(&random);
        }
        store(rig, &step);
        assert_true(database_bytes(&rig->archive.database) <= limit);
    }
}

static void test_its_files_keep_to_their_limit_when_that_is_lowered_too(void **state) {
    Rig *rig = *state;

    archive_open(&rig->archive, rig->folder, 3 * HISTORY_BYTES_MIN);
    fill(rig, 0, 240, 3 * HISTORY_BYTES_MIN);
    assert_true(database_bytes(&rig->archive.database) > HISTORY_BYTES_MIN);
    archive_open(&rig->archive, rig->folder, HISTORY_BYTES_MIN);
    assert_true(database_bytes(&rig->archive.database) <= HISTORY_BYTES_MIN);
    fill(rig, 240, 60, HISTORY_BYTES_MIN);

    CLEANUP(report_freep) Report *report = ask(rig, "syscall", 260 * MINUTE_MS, DAY_MS, VERSUS_NONE);
    assert_near(report->rows.items[0].calls, 40, 0);
}

static void test_many_short_runs_do_not_fill_it(void **state) {
    Rig *rig = *state;

    archive_open(&rig->archive, rig->folder, HISTORY_BYTES_MIN);
    rig->source.description = realloc(rig->source.description, 20001);
    assert_non_null(rig->source.description);
    const size_t length = strlen(rig->source.description);
    snprintf(rig->source.description + length, 20001 - length, "%*s", (int)(20000 - length), "");
    for (int64_t i = 0; i < 250; i++)
        store_reads(rig, i * MINUTE_MS, STEP_MS, 1, 1000);

    CLEANUP(report_freep) Report *report = ask(rig, "syscall", 240 * MINUTE_MS, DAY_MS, VERSUS_NONE);
    assert_near(report->rows.items[0].calls, 10, 0);
}

static void test_files_that_were_set_aside_do_not_erase_it(void **state) {
    Rig *rig = *state;
    char path[64];

    archive_open(&rig->archive, rig->folder, 4 * HISTORY_BYTES_MIN);
    store_reads(rig, 0, STEP_MS, 7, 1000);
    snprintf(path, sizeof(path), "%s/damaged-1.db", rig->folder);
    AUTO_FCLOSE FILE *aside = fopen(path, "we");
    assert_true(aside && ftruncate(fileno(aside), 2 * HISTORY_BYTES_MIN) == 0);
    archive_open(&rig->archive, rig->folder, HISTORY_BYTES_MIN);
    assert_contains(rig->archive.database.trouble, "take up HistorySize=");

    assert_int_equal(unlink(path), 0);
    archive_open(&rig->archive, rig->folder, HISTORY_BYTES_MIN);
    CLEANUP(report_freep) Report *report = ask(rig, "syscall", 0, DAY_MS, VERSUS_NONE);
    assert_near(report ? report->rows.items[0].calls : 0, 7, 0);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(test_any_window_is_the_sum_of_its_steps),
        TEST(test_it_keeps_14_days_of_measuring_whatever_the_clock_says),
        TEST(test_time_that_comes_twice_is_counted_twice_and_said),
        TEST(test_versus_tells_more_calls_from_dearer_calls),
        TEST(test_versus_boot_ranks_by_the_cost_of_a_call),
        TEST(test_a_busy_host_keeps_to_its_bytes_and_its_sums_stay_exact),
        TEST(test_its_files_keep_to_their_limit_when_that_is_lowered_too),
        TEST(test_many_short_runs_do_not_fill_it),
        TEST(test_files_that_were_set_aside_do_not_erase_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
