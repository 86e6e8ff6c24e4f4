#include "daemon/store/row.h"
#include "tests/unit/profile/near.h"

#define KEYS 700

static RowKey key_of(size_t number) {
    return (RowKey){.thread = number};
}

/* `calls` has 0 for a key that is not in the set. */
static void assert_holds(const RowSet *set, const double calls[KEYS], const uint64_t came[KEYS]) {
    size_t count = 0;
    uint64_t last = 0;

    for (size_t number = 0; number < KEYS; number++) {
        const RowKey key = key_of(number);
        const Row *row = row_set_find(set, &key);
        assert_near(row ? row->count.calls : 0, calls[number], 0);
        count += row != NULL;
    }
    assert_int_equal(row_set_count(set), count);
    FOR_EACH_ROW(row, set) {
        assert_true(came[row->key.thread] > last);
        last = came[row->key.thread];
        count--;
    }
    assert_int_equal(count, 0);
}

static void test_a_set_agrees_with_an_array_as_rows_come_move_and_go(void **state UNUSED) {
    Random random = {1};
    RowSet set = {.columns = 2};
    double calls[KEYS] = {0};
    uint64_t came[KEYS] = {0};

    for (uint64_t step = 1; step <= 40000; step++) {
        const size_t number = random_below(&random, KEYS);
        const size_t other = (number + 1 + random_below(&random, KEYS - 1)) % KEYS;
        const RowKey key = key_of(number);
        const RowKey other_key = key_of(other);
        Row *row = row_set_find(&set, &key);

        /* It fills and drains in turns. */
        if (random_below(&random, 10) < (step / 5000 % 2 ? 1U : 9U)) {
            assert_non_null(row_set_add(&set, &key, &(Row){.count.calls = (double)step}, SCALE_PLUS));
            came[number] = row ? came[number] : step;
            calls[number] += (double)step;
        } else if (row && random_below(&random, 2)) {
            assert_int_equal(row_set_add(&set, &other_key, row, SCALE_PLUS)->key.thread, other);
            row_set_remove(&set, row);
            came[other] = calls[other] > 0 ? came[other] : step;
            calls[other] += calls[number];
            calls[number] = 0;
        } else if (row) {
            row_set_remove(&set, row);
            calls[number] = 0;
        }
        if (step % 50 == 0)
            assert_holds(&set, calls, came);
    }
    row_set_done(&set);
    assert_holds(&set, (double[KEYS]){0}, came);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_set_agrees_with_an_array_as_rows_come_move_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
