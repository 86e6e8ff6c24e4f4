#include "daemon/bpf/row-table.h"
#include "daemon/bpf/stats-map.h"
#include "daemon/profile/spec.h"
#include "tests/unit/unit.h"

#define MIB (UINT64_C(1) << 20)
/* Four counters and the two times. */
#define DEFAULT_COLUMNS 6
/* More than the shared maps and the daemon's own memory come to; the benchmark measures both at 2 CPUs. */
#define THE_REST (16 * MIB)

static void test_the_default_profile_fits_128_mib_at_256_cpus(void **state UNUSED) {
    const uint64_t arena = howmany(DEFAULT_COLUMNS, GROUP_COLUMNS) * ARENA_SIZE(256) +
                           arena_counts_bytes(256) + UINT64_C(256) * CPU_STATE_SIZE;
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
    assert_fits(0, sizeof(ArenaHeader), ARENA_SHARED(0));
    assert_fits(ARENA_SHARED(SLOTS - 1), sizeof(Shared), ARENA_ROWLESS(0));
    assert_fits(ARENA_ROWLESS(SLOTS - 1), sizeof(Sums), ARENA_HISTOGRAMS(0));
    assert_fits(ARENA_HISTOGRAMS(HISTOGRAMS_MAX), sizeof(Histograms), ARENA_ERRNO(0, 0));
    assert_fits(ARENA_ERRNO(HISTOGRAMS_MAX, HISTOGRAM_BUCKETS - 1), sizeof(__u64), ARENA_SUMS(0, 0));
    for (unsigned cpus = 1; cpus <= 300; cpus += 23)
        assert_fits(ARENA_SUMS(cpus - 1, SLOTS - 1), sizeof(Sums), ARENA_SIZE(cpus));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_default_profile_fits_128_mib_at_256_cpus),
        cmocka_unit_test(test_the_parts_of_an_arena_are_aligned_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
