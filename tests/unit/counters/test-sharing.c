/* Who gets the hardware counters when they are short, and which of them are believed. */

#include "daemon/counters/proof.h"
#include "lib/events/cpu-model.h"
#include "tests/unit/counters/pool-rig.h"

#define SERVICE ((Claim){.holder = "default", .rank = RANK_SERVICE, .is_public = true, .is_optional = true})
#define MEMBER(name, uid) ((Claim){.holder = (name), .rank = RANK_MEMBER, .owner = (uid)})
#define STAT ((Claim){.holder = "stat", .rank = RANK_ROOT, .may_pin = true})
#define AMD(family, model) \
    "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: " #family "\nmodel\t\t: " #model

static Counter *claim(const char *text, Claim kind) {
    Counter *counter = NULL;
    if (try_claim(text, "", kind, &counter) < 0)
        fail_msg("%s", error.message);
    return counter;
}

static void test_the_service_takes_what_fits_and_leaves_one(UNUSED void **state) {
    start(MACHINE("zen3"), "0", "0");
    model.cpus[0].n_counters = 3;
    Counter *misses = claim("cycles,cache-misses", SERVICE);
    Counter *instructions = claim("instructions", SERVICE);

    assert_counts_on(misses, "0");
    assert_status(instructions, "not-counted", "too few counters");
    assert_int_equal(model_held(0, false), 2);
    assert_int_equal(model_held(0, true), 0);

    take_interrupts(0, 0);
    assert_false(counter_pool_check(pool));
    assert_in_range(take_interrupts(0, 0), 1, 4);
}

static void test_the_service_gives_up_its_least_when_the_spare_is_taken(UNUSED void **state) {
    start(MACHINE("skylake"), "0-1", "0-1");
    Counter *second = claim("cycles,cache-misses", SERVICE);
    Counter *third = claim("instructions", SERVICE);

    model.cpus[0].n_foreign = model.cpus[1].n_foreign = 1;
    assert_true(counter_pool_check(pool));
    assert_counts_on(second, "0-1");
    assert_status(third, "not-counted", "another user");
    assert_false(counter_pool_check(pool));

    model.cpus[0].n_foreign = model.cpus[1].n_foreign = 0;
    assert_true(counter_pool_check(pool));
    assert_counts_on(third, "0-1");
}

static void test_root_comes_before_the_service_and_that_before_members(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    Counter *members = claim("r1,r2,r3", MEMBER("m", 1000));
    Counter *service = claim("cycles", SERVICE);
    assert_counts_on(service, "0");
    assert_status(members, "not-counted", "too few counters");

    assert_counts_on(claim("r4,r5,r6,r7", STAT), "0");
    assert_counts_on(service, "");
    assert_int_equal(model_held(0, true), 0);

    release("stat");
    assert_counts_on(service, "0");
    release("default");
    assert_counts_on(members, "0");
}

static void test_a_member_gets_no_last_counter_and_no_other_members_name(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    claim("cycles", SERVICE);
    claim("r1", MEMBER("secret", 1000));
    claim("r2", MEMBER("mine", 1001));

    Counter *counter = NULL;
    assert_int_equal(try_claim("r3", "", MEMBER("mine", 1001), &counter), -EBUSY);
    assert_contains(error.message, "only root may take the last");
    assert_contains(error.message, "In use: cycles (default), r2 (mine), 1 of other users");

    claim("faults,faults:u,faults:k,cs,cs:u,cs:k", MEMBER("mine", 1001));
    assert_int_equal(try_claim("migrations", "", MEMBER("mine", 1001), &counter), -EBUSY);
    assert_null(strstr(error.message, "secret"));
    assert_counts_on(claim("migrations", STAT), "0");
}

static void test_stat_pins_only_where_it_must_and_only_for_its_run(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    Counter *cycles = claim("cycles", SERVICE);
    model.cpus[0].n_flexible = 4;
    assert_true(counter_pool_check(pool));
    assert_status(cycles, "not-counted", "another user");

    assert_ptr_equal(claim("cycles", STAT), cycles);
    assert_counts_on(cycles, "0");
    assert_int_equal(model_held(0, true), 1);
    release("stat");
    assert_int_equal(model_held(0, true), 0);
    assert_counts_on(cycles, "");
}

static void run_workload(void) {
    const ProofStart before = proof_begin(pool, 0);
    usleep(20000);
    proof_end(pool, &before);
}

static void test_a_filtered_event_is_found_out(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    model.filters = 1U << PERF_COUNT_HW_CACHE_MISSES | 1U << PERF_COUNT_HW_INSTRUCTIONS | 1U << 0x1f;
    Counter *references = claim("cache-references", STAT);
    Counter *misses = claim("cache-misses", STAT);
    Counter *emulated = claim("instructions:u", STAT);
    Counter *raw = claim("r1f", STAT);

    run_workload();
    assert_status(misses, "not-counted", "filtering");
    assert_status(emulated, "not-counted", "filtering");
    assert_int_equal(counter_proof(references), PROOF_ADVANCED);
    assert_int_equal(counter_proof(raw), PROOF_NONE);

    model.filters = 0;
    run_workload();
    assert_counts_on(misses, "0");
    assert_int_equal(counter_proof(raw), PROOF_ADVANCED);
}

static void test_emulated_instructions_do_not_pass_for_a_running_counter(UNUSED void **state) {
    start(MACHINE("skylake"), "0", "0");
    Counter *instructions = claim("instructions", SERVICE);

    model.cpus[0].frozen = true;
    usleep(20000); /* in which 200 are emulated */
    assert_true(counter_pool_check(pool));
    assert_status(instructions, "not-counted", "hypervisor");
}

static void test_what_would_always_count_zero_is_not_supported(UNUSED void **state) {
    start(MACHINE("zen3"), "0", "0");
    model_write("proc/cpuinfo", AMD(25, 1));
    assert_status(claim("cycles:h", STAT), "not-supported", "always count 0");
    assert_counts_on(claim("stalled-cycles-backend", STAT), "0");
    release("stat");

    model_write("proc/cpuinfo", AMD(25, 17));
    assert_status(claim("stalled-cycles-backend", STAT), "not-supported", "Zen 4");
    model_write("proc/cpuinfo", AMD(26, 2));
    assert_status(claim("stalled-cycles-frontend", STAT), "not-supported", "Zen 4");
}

static void test_cache_events_name_their_level(UNUSED void **state) {
    start(MACHINE("zen3"), "0", "0");
    CLEANUP(event_list_done) EventList events = parse("cache-misses,dTLB-loads,cycles");

    model_write("proc/cpuinfo", AMD(26, 2));
    assert_contains(event_meaning(&events.items[0]), "L2");
    assert_contains(event_meaning(&events.items[1]), "first-level dTLB misses");
    assert_null(event_meaning(&events.items[2]));
    model_write("proc/cpuinfo", "processor\t: 0\nvendor_id\t: GenuineIntel");
    assert_contains(event_meaning(&events.items[0]), "last-level");
    model_write("proc/cpuinfo", "processor\t: 0\nBogoMIPS\t: 50.00");
    assert_contains(event_meaning(&events.items[0]), "L1 data");

    model_write("sys/devices/system/cpu/cpu0/cache/index0/type", "Instruction");
    model_write("sys/devices/system/cpu/cpu0/cache/index0/size", "32K");
    model_write("sys/devices/system/cpu/cpu0/cache/index1/type", "Unified");
    model_write("sys/devices/system/cpu/cpu0/cache/index1/size", "107520K");
    assert_int_equal(cpu_cache_bytes(0), 105 << 20);
}

static void test_a_generic_event_of_one_kind_of_arm_core(UNUSED void **state) {
    start(MACHINE("rk3399"), "0-5", "0-5");
    for (unsigned cpu = 0; cpu < 6; cpu++)
        model.cpus[cpu].pmu_type = cpu < 4 ? 8 : 9;

    assert_counts_on(claim("armv8_cortex_a72/cycles/", STAT), "4-5");
    assert_int_equal(counter_pool_core_kind(pool, 0), counter_pool_core_kind(pool, 3));
    assert_int_not_equal(counter_pool_core_kind(pool, 3), counter_pool_core_kind(pool, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(test_the_service_takes_what_fits_and_leaves_one),
        POOL_TEST(test_the_service_gives_up_its_least_when_the_spare_is_taken),
        POOL_TEST(test_root_comes_before_the_service_and_that_before_members),
        POOL_TEST(test_a_member_gets_no_last_counter_and_no_other_members_name),
        POOL_TEST(test_stat_pins_only_where_it_must_and_only_for_its_run),
        POOL_TEST(test_a_filtered_event_is_found_out),
        POOL_TEST(test_emulated_instructions_do_not_pass_for_a_running_counter),
        POOL_TEST(test_what_would_always_count_zero_is_not_supported),
        POOL_TEST(test_cache_events_name_their_level),
        POOL_TEST(test_a_generic_event_of_one_kind_of_arm_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
