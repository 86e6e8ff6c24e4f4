#include "daemon/probe/arena.h"
#include "daemon/probe/row-table.h"
#include "daemon/profile/spec.h"
#include "tests/unit/unit.h"

#define MIB (UINT64_C(1) << 20)
/* Four counters and the two times. */
#define DEFAULT_COLUMNS 6
/* More than the shared maps and the daemon's own memory come to; the benchmark measures both at 2 CPUs. */
#define THE_REST (16 * MIB)

static void test_the_default_profile_fits_128_mib_at_256_cpus(void **state UNUSED) {
    ArenaLayout layout;
    const uint64_t arena = arena_plan(256, DEFAULT_COLUMNS, &layout) + arena_counts_bytes(256);
    const uint64_t full_table = row_table_bytes(PROFILE_ROWS_DEFAULT, PROFILE_ROWS_DEFAULT);

    print_message("arena %.1f MiB, full table %.1f MiB\n", (double)arena / MIB, (double)full_table / MIB);
    assert_true(arena + full_table + THE_REST < 128 * MIB);
}

static void assert_fits(uint64_t offset, uint64_t size, uint64_t end) {
    assert_int_equal(ARENA_PAGE % size, 0);
    assert_int_equal(offset % size, 0);
    assert_true(offset + size <= end);
}

/* The probe finds a thing by masking its offset within a page. */
static void test_the_parts_of_an_arena_are_aligned_and_apart(void **state UNUSED) {
    for (unsigned cpus = 1; cpus <= 300; cpus += 23)
        for (unsigned columns = 2; columns <= SOURCES_MAX; columns++) {
            ArenaLayout plan;
            const uint64_t size = arena_plan(cpus, columns, &plan);
            const ArenaLayout *layout = &plan;

            assert_fits(ARENA_SUMS(layout, cpus - 1, SLOTS - 1, plan.groups - 1), sizeof(Sums), plan.header);
            assert_fits(plan.header, sizeof(ArenaHeader), plan.shared);
            assert_fits(ARENA_SHARED(layout, SLOTS - 1, plan.groups - 1), sizeof(Shared), plan.rowless);
            assert_fits(ARENA_ROWLESS(layout, SLOTS - 1, plan.groups - 1), sizeof(Sums), plan.histograms);
            assert_fits(ARENA_HISTOGRAMS(layout, HISTOGRAMS_MAX, plan.groups - 1), sizeof(Histograms),
                        plan.errnos);
            assert_fits(ARENA_ERRNO(layout, HISTOGRAMS_MAX, HISTOGRAM_BUCKETS - 1), sizeof(__u64), size);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_default_profile_fits_128_mib_at_256_cpus),
        cmocka_unit_test(test_the_parts_of_an_arena_are_aligned_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
