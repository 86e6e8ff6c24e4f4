#include "lib/util/nearest.h"
#include "tests/unit/unit.h"

/* The definition, in exponential time. */
static size_t slow_distance(const char *a, const char *b) {
    if (!*a || !*b)
        return strlen(a) + strlen(b);
    const size_t replaced = slow_distance(a + 1, b + 1) + (*a != *b);
    const size_t deleted = slow_distance(a + 1, b) + 1;
    const size_t inserted = slow_distance(a, b + 1) + 1;
    const size_t swapped = a[0] == b[1] && a[1] == b[0] ? slow_distance(a + 2, b + 2) + 1 : SIZE_MAX;
    return MIN(MIN(replaced, deleted), MIN(inserted, swapped));
}

static void test_a_slip_is_scored_by_its_distance(UNUSED void **state) {
    Random random = {6};
    for (int round = 0; round < 3000; round++) {
        char word[7];
        char candidate[7];
        random_text(&random, "abc", word, sizeof(word));
        random_text(&random, "abc", candidate, sizeof(candidate));
        Nearest nearest = nearest_start(word);
        nearest_offer(&nearest, candidate);

        const size_t distance = slow_distance(word, candidate);
        if (distance <= (strlen(word) + 2) / 3 && distance < strlen(word)) {
            assert_int_equal(nearest.count, 1);
            assert_int_equal(nearest.best[0].score, distance);
        } else
            assert_int_equal(nearest.count, strlen(word) >= 4 && strstr(candidate, word));
    }
}

static void test_hints(UNUSED void **state) {
    static const char *const names[] = {"readv", "read", "openat", "read", "preadv", "pread", "epoll_pwait"};
    static const char *const cases[][3] = {
        {"opneat", " (did you mean 'openat'?)", " (did you mean 'openat'?)"},
        {"epoll", " (did you mean 'epoll_pwait'?)", " (did you mean 'epoll_pwait'?)"},
        {"raed", " (did you mean 'read'?)", " (did you mean 'read', 'readv' or 'pread'?)"},
        {"rread", " (did you mean 'read'?)", " (did you mean 'read', 'pread' or 'readv'?)"},
        {"OPENAT", " (did you mean 'openat'?)", " (did you mean 'openat'?)"},
        {"mmap", "", ""},
        {"", "", ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        Nearest nearest = nearest_start(cases[i][0]);
        for (size_t j = 0; j < ARRAY_SIZE(names); j++)
            nearest_offer(&nearest, names[j]);
        assert_string_equal(nearest_hint(&nearest), cases[i][1]);
        assert_string_equal(nearest_hints(&nearest), cases[i][2]);
    }
}

static void test_longest_names(UNUSED void **state) {
    char word[NEAREST_MAX_LENGTH + 2] = {0};
    memset(word, 'a', NEAREST_MAX_LENGTH);
    char candidate[sizeof(word)];
    memcpy(candidate, word, sizeof(word));

    Nearest nearest = nearest_start(word);
    for (candidate[0] = 'b'; candidate[0] < 'g'; candidate[0]++)
        nearest_offer(&nearest, candidate);
    assert_in_range(strlen(nearest_hints(&nearest)), NEAREST_KEPT * NEAREST_MAX_LENGTH,
                    sizeof(nearest.hint) - 1);

    candidate[NEAREST_MAX_LENGTH] = 'a';
    nearest_offer_synonym(&nearest, candidate);
    assert_int_equal(nearest.best[0].text[0], 'b');
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_slip_is_scored_by_its_distance),
        cmocka_unit_test(test_hints),
        cmocka_unit_test(test_longest_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
