#include "daemon/store/fold.h"
#include "tests/unit/profile/near.h"

static Row *add(RowSet *rows, uint64_t thread, uint32_t pid, char name, double calls) {
    const RowKey key = {.thread = thread,
                        .tid = pid + (uint32_t)thread % 2,
                        .pid = pid,
                        .process_start = pid,
                        .comm = {name},
                        .cgroup = 7,
                        .site = 3};
    return row_set_add(rows, &key, &(Row){.count.calls = calls}, SCALE_PLUS);
}

static double sum(const RowSet *rows) {
    double calls = 0;
    FOR_EACH_ROW(row, rows)
        calls += row->count.calls;
    return calls;
}

static void test_age_folds_one_step_at_a_time(void **state UNUSED) {
    CLEANUP(row_set_done) RowSet rows = {0};
    FoldLimits limits = {.recent = 10, .named = 10, .stale_ns = 50, .now_ns = 100};

    add(&rows, 1, 40, 'a', 3);
    add(&rows, 2, 40, 'a', 4);
    assert_int_equal(rows_fold(&rows, NULL, 0, NULL, &limits), 0);
    assert_int_equal(row_set_count(&rows), 1);
    assert_true(rows.first->key.pid == 40 && rows.first->key.tid == 0 && rows.first->key.flags == ROW_EXITED);

    limits.stale_ns = 150;
    assert_int_equal(rows_fold(&rows, NULL, 0, NULL, &limits), 0);
    assert_true(rows.first->key.pid == 0 && rows.first->key.comm[0] == 'a' && rows.first->key.cgroup == 7);
    assert_near(sum(&rows), 7, 0);
}

/* Each thread makes one call before the mark and two after, so every difference is twice the mark's row. */
static void test_limits_hold_and_a_mark_can_still_be_subtracted(void **state UNUSED) {
    CLEANUP(row_set_done) RowSet rows = {0};
    CLEANUP(row_set_done) RowSet mark = {0};
    RowSet *copies[] = {&mark};
    Random random = {1};

    for (uint64_t thread = 1; thread <= 3000; thread++) {
        const uint32_t pid = (uint32_t)(2 + thread / 3 * 2);
        const char name = (char)('A' + random_below(&random, 50));
        add(&mark, thread, pid, name, 1);
        add(&rows, thread, pid, name, 3)->tag = thread;
        if (thread % 100 != 0)
            continue;
        assert_int_equal(rows_fold(&rows, copies, 1, NULL, &(FoldLimits){.recent = 64, .named = 16}), 0);
        assert_true(row_set_count(&rows) <= 64 + 16 + 1);
        assert_non_null(add(&rows, thread, pid, name, 0));
        assert_near(add(&rows, thread, pid, name, 0)->count.calls, 3, 0);
    }

    assert_near(sum(&rows), 9000, 0);
    assert_int_equal(row_set_count(&mark), row_set_count(&rows));
    FOR_EACH_ROW(row, &rows)
        assert_near(row_set_find(&mark, &row->key)->count.calls * 3, row->count.calls, 0);
    assert_non_null(row_set_find(&rows, &(RowKey){.site = 3, .flags = ROW_OTHER}));
}

static void test_the_oldest_go_first(void **state UNUSED) {
    Random random = {3};

    for (unsigned round = 0; round < 300; round++) {
        CLEANUP(row_set_done) RowSet rows = {0};
        const size_t count = 1 + random_below(&random, 200);
        const size_t limit = random_below(&random, count + 1);
        const uint64_t ages = 1 + random_below(&random, 300);
        size_t with_tag[300] = {0};

        for (uint32_t pid = 1; pid <= count; pid++) {
            Row *row = add(&rows, 0, pid, 'a', 1);
            row->tag = random_below(&random, ages);
            with_tag[row->tag]++;
        }
        assert_int_equal(rows_fold(&rows, NULL, 0, NULL, &(FoldLimits){.recent = limit, .named = 1}), 0);

        size_t kept[300] = {0};
        FOR_EACH_ROW(row, &rows)
            kept[row->tag] += row->key.pid != 0;
        size_t room = limit;
        for (size_t tag = ages; tag-- > 0; room -= kept[tag])
            assert_int_equal(kept[tag], MIN(with_tag[tag], room));
        assert_near(sum(&rows), (double)count, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_age_folds_one_step_at_a_time),
        cmocka_unit_test(test_limits_hold_and_a_mark_can_still_be_subtracted),
        cmocka_unit_test(test_the_oldest_go_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
