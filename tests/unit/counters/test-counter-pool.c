#include "tests/unit/counters/pool-rig.h"

static void test_profiles_share_a_counter_on_the_cpus_that_they_want(UNUSED void **state) {
    start(MACHINE("skylake"), "0-3", "0-3");
    Counter *counter = acquire("cycles", "0-1", "a");
    assert_ptr_equal(acquire("cpu-cycles", "1-2", "b"), counter);
    assert_counts_on(counter, "0-2");
    assert_int_equal(model.n_open, 3);

    release("a");
    assert_counts_on(counter, "1-2");
    release("b");
    assert_null(counter_pool_at(pool, 0));
    assert_int_equal(model.n_open, 0);
}

static void test_one_event_too_many_names_the_holders_and_displaces_none(UNUSED void **state) {
    start(MACHINE("skylake"), "0-1", "0-1");
    acquire("cycles,r1,cs", "", "default");
    Counter *last = acquire("cycles,r2,r3", "1", "db");

    Counter *counter = NULL;
    assert_int_equal(try_acquire("r4", "", "late", &counter), -EBUSY);
    assert_string_equal(error.code, "no-counter");
    assert_contains(error.message, "cannot count r4");
    assert_contains(error.message, "cycles (default, db), r1 (default), r2 (db), r3 (db)");
    assert_counts_on(last, "1");
    assert_int_equal(model.n_open, 8);
    assert_false(counter_pool_check(pool));
}

static void test_a_full_pool_still_tells_what_is_not_supported(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    model.cpus[0].n_counters = 20;
    acquire("r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc,rd,re,rf,r10", "", "a");

    Counter *counter = NULL;
    assert_int_equal(try_acquire("cs", "", "b", &counter), -EBUSY);
    assert_contains(error.message, "the 16 counters");
    counter = acquire("LLC-loads", "", "b");
    assert_status(counter, "not-supported", "the CPU has no such event");
    assert_int_equal(counter_index(counter), -1);
}

static void test_without_a_pmu_only_software_events_count(UNUSED void **state) {
    start(MACHINE("vm"), "0", "0");
    model.cpus[0].pmu_type = 0;
    assert_status(acquire("cycles", "", "a"), "not-supported", "no PMU");
    assert_status(acquire("cpu/event=0x24/", "", "a"), "not-supported", "no PMU");
    assert_counts_on(acquire("page-faults", "", "a"), "0");
}

static void test_a_taken_counter_comes_back(UNUSED void **state) {
    start(MACHINE("skylake"), "0-1", "0-1");
    model.cpus[0].n_foreign = model.cpus[1].n_foreign = 4;
    Counter *counter = acquire("cycles", "", "a");
    assert_status(counter, "not-counted", "another user of the PMU");
    assert_false(counter_pool_check(pool));

    model.cpus[0].n_foreign = 0;
    assert_true(counter_pool_check(pool));
    assert_status(counter, "partial", "on CPU 1, another user");
    model.cpus[1].n_foreign = 0;
    assert_true(counter_pool_check(pool));
    assert_counts_on(counter, "0-1");
}

static void test_a_counter_that_loses_its_place_is_noticed(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    Counter *oldest = acquire("r1", "", "a");
    Counter *youngest = acquire("r2,r3", "", "a");
    acquire("cs", "", "a");

    model.cpus[0].n_foreign = 2;
    assert_true(counter_pool_check(pool));
    assert_status(youngest, "not-counted", "another user");
    assert_counts_on(oldest, "0");
    model.cpus[0].n_foreign = 1;
    assert_true(counter_pool_check(pool));
    assert_counts_on(youngest, "0");
}

static void test_the_watchdog_is_blamed_when_its_counter_is_the_missing_one(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    model_set_watchdog(true);
    Counter *counter = acquire("r1,r2,r3,r4", "", "a");
    assert_status(counter, "not-counted", "nmi_watchdog=0");

    model_set_watchdog(false);
    assert_true(counter_pool_check(pool));
    assert_counts_on(counter, "0");
}

static void test_frozen_counters_are_withheld_from_the_probe(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    Counter *cycles = acquire("cycles", "", "a");
    Counter *misses = acquire("cache-misses", "", "a");
    Counter *faults = acquire("page-faults", "", "a");

    model.cpus[0].frozen = true;
    assert_true(counter_pool_check(pool));
    assert_status(cycles, "not-counted", "hypervisor");
    assert_status(misses, "not-counted", "hypervisor");
    assert_status(acquire("r1", "", "b"), "not-counted", "hypervisor");
    assert_counts_on(misses, "");
    assert_counts_on(faults, "0");

    model.cpus[0].frozen = false;
    assert_true(counter_pool_check(pool));
    assert_counts_on(cycles, "0");
    assert_counts_on(misses, "0");
}

static void test_counters_follow_cpus_with_holes_in_their_numbers(UNUSED void **state) {
    start(MACHINE("skylake"), "0-1,4-7", "0,4-5");
    Counter *everywhere = acquire("cycles", "", "a");
    Counter *on_one = acquire("r1", "7", "b");
    assert_counts_on(everywhere, "0,4-5");
    assert_status(on_one, "not-counted", "offline");

    model_set_online("0-1,5,7");
    assert_true(counter_pool_check(pool));
    assert_counts_on(everywhere, "0-1,5,7");
    assert_counts_on(on_one, "7");

    assert_int_equal(try_acquire("cycles", "2", "c", &on_one), -ENODEV);
    assert_contains(error.message, "no CPU 2; this machine has 0-1,4-7");
}

static void test_a_suspend_between_two_checks_is_noticed(UNUSED void **state) {
    start(MACHINE("skylake"), "0-95", "0-95");
    Counter *cycles = acquire("cycles", "", "a");
    Counter *faults = acquire("page-faults", "", "a");
    check_times(4);

    model_set_online("0");
    model_set_online("0-95");
    assert_true(counter_pool_check(pool));
    assert_counts_on(cycles, "0-95");
    assert_counts_on(faults, "0-95");
}

static void test_one_of_many_cpus_recovers_within_three_checks(UNUSED void **state) {
    start(MACHINE("skylake"), "0-95", "0-95");
    model.cpus[90].n_foreign = 4;
    Counter *counter = acquire("cycles", "", "a");
    check_times(4);
    model.cpus[90].n_foreign = 0;
    check_times(1);
    assert_counts_on(counter, "0-95");

    for (unsigned round = 0; round < 5; round++) {
        model_set_online("0-69,71-95");
        model_set_online("0-95");
        check_times(3);
        assert_counts_on(counter, "0-95");
    }
}

static void test_a_quiet_check_is_bounded_and_spares_other_cpus(UNUSED void **state) {
    start(MACHINE("skylake"), "0-95", "0-95");
    acquire("auto,cs", "0-63", "a");
    check_times(3);
    take_interrupts(0, 63);

    for (unsigned round = 0; round < 20; round++) {
        assert_false(counter_pool_check(pool));
        assert_in_range(take_interrupts(0, 63), 1, 16 + 2); /* and the trial of one spare */
    }
    model_set_online("0-9,11-94");
    model.cpus[3].n_foreign = 4;
    check_times(10);
    assert_int_equal(take_interrupts(64, 95), 0);
}

static void test_hybrid_cores_each_get_their_own_code(UNUSED void **state) {
    start(MACHINE("alder-lake"), "0-5", "0-5");
    model.cpus[4].pmu_type = model.cpus[5].pmu_type = 10;
    assert_counts_on(acquire("cycles", "", "a"), "0-5");
    assert_counts_on(acquire("r1a3", "", "a"), "0-5");

    Counter *counter = acquire("cpu_core/event=1/", "", "a");
    assert_counts_on(counter, "0-3");
    assert_status(counter, "partial", "on CPUs 4-5, the CPU has no such event");
    assert_status(acquire("slots", "4", "b"), "not-supported", "no such event");
    assert_false(counter_pool_check(pool));
}

static void test_an_arm_core_is_not_asked_for_what_it_would_count_as_zero(UNUSED void **state) {
    start(MACHINE("rk3399"), "0-5", "0-5");
    for (unsigned cpu = 0; cpu < 6; cpu++)
        model.cpus[cpu].pmu_type = cpu < 4 ? 8 : 9;
    assert_counts_on(acquire("r08", "", "a"), "0-5");
    assert_counts_on(acquire("r1b", "", "a"), "4-5");
    assert_status(acquire("r2a", "", "a"), "not-supported", "no such event");
}

static void test_failures_to_open_say_what_to_do(UNUSED void **state) {
    start(MACHINE("skylake"), "0-1", "0");
    Counter *counter = acquire("cycles", "", "a");
    Counter *other = NULL;

    model.open_errno = EACCES;
    assert_int_equal(try_acquire("r1", "", "b", &other), -EACCES);
    assert_string_equal(error.code, "not-permitted");

    model.open_errno = EMFILE;
    model_set_online("0-1");
    assert_true(counter_pool_check(pool));
    assert_status(counter, "partial", "LimitNOFILE=");
    model.open_errno = 0;
    assert_true(counter_pool_check(pool));
    assert_counts_on(counter, "0-1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(test_profiles_share_a_counter_on_the_cpus_that_they_want),
        POOL_TEST(test_one_event_too_many_names_the_holders_and_displaces_none),
        POOL_TEST(test_a_full_pool_still_tells_what_is_not_supported),
        POOL_TEST(test_without_a_pmu_only_software_events_count),
        POOL_TEST(test_a_taken_counter_comes_back),
        POOL_TEST(test_a_counter_that_loses_its_place_is_noticed),
        POOL_TEST(test_the_watchdog_is_blamed_when_its_counter_is_the_missing_one),
        POOL_TEST(test_frozen_counters_are_withheld_from_the_probe),
        POOL_TEST(test_counters_follow_cpus_with_holes_in_their_numbers),
        POOL_TEST(test_a_suspend_between_two_checks_is_noticed),
        POOL_TEST(test_one_of_many_cpus_recovers_within_three_checks),
        POOL_TEST(test_a_quiet_check_is_bounded_and_spares_other_cpus),
        POOL_TEST(test_hybrid_cores_each_get_their_own_code),
        POOL_TEST(test_an_arm_core_is_not_asked_for_what_it_would_count_as_zero),
        POOL_TEST(test_failures_to_open_say_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
