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
    const uint64_t stats = howmany(DEFAULT_COLUMNS, GROUP_COLUMNS) * STATS_SIZE(256) +
                           stats_map_counts_bytes(256) + UINT64_C(256) * CPU_STATE_SIZE;
    const uint64_t full_table = row_table_bytes(PROFILE_ROWS_DEFAULT, PROFILE_ROWS_DEFAULT);

    print_message("stats %.1f MiB, full table %.1f MiB\n", (double)stats / MIB, (double)full_table / MIB);
    assert_true(stats + full_table + THE_REST < 128 * MIB);
}

static void assert_fits(uint64_t offset, uint64_t size, uint64_t end) {
    assert_int_equal(STATS_PAGE % size, 0);
    assert_int_equal(offset % size, 0);
    assert_true(offset + size <= end);
}

/* The probe finds a thing by masking its offset within a page. */
static void test_the_parts_of_a_stats_map_are_aligned_and_apart(void **state UNUSED) {
    assert_fits(0, sizeof(StatsHeader), STATS_SITE(0));
    assert_fits(STATS_SITE(SITES - 1), sizeof(SiteStats), STATS_ROWLESS(0));
    assert_fits(STATS_ROWLESS(SITES - 1), sizeof(Sums), STATS_DRAWN(0));
    assert_fits(STATS_DRAWN(SITES - 1), sizeof(Sums), STATS_HISTOGRAMS(0));
    assert_fits(STATS_HISTOGRAMS(HISTOGRAMS_MAX), sizeof(Histograms), STATS_ERRNO(0, 0));
    assert_fits(STATS_ERRNO(HISTOGRAMS_MAX, HISTOGRAM_BUCKETS - 1), sizeof(__u64), STATS_SUMS(0, 0));
    for (unsigned cpus = 1; cpus <= 300; cpus += 23)
        assert_fits(STATS_SUMS(cpus - 1, SITES - 1), sizeof(Sums), STATS_SIZE(cpus));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_default_profile_fits_128_mib_at_256_cpus),
        cmocka_unit_test(test_the_parts_of_a_stats_map_are_aligned_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
