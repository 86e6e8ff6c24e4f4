#pragma once

/* A pool of counters on the model, for one test program. */

#include "lib/util/parse.h"
#include "tests/unit/counters/model.h"
#include "tests/unit/counters/support.h"

#define CLAIMS_MAX 64
#define POOL_TEST(test) cmocka_unit_test_teardown(test, stop)

static CounterPool *pool;
static Error error;
static Claim claims[CLAIMS_MAX];
static IdList cpu_lists[CLAIMS_MAX];
static size_t n_claims;

static inline void start(const char *machine, const char *possible, const char *online) {
    model_start(machine, possible, online);
    assert_int_equal(counter_pool_new(&model.sink, &pool, &error), 0);
}

static inline int stop(UNUSED void **state) {
    counter_pool_free(TAKE_PTR(pool));
    while (n_claims > 0)
        id_list_done(&cpu_lists[--n_claims]);
    model_stop();
    return 0;
}

static inline int try_claim(const char *text, const char *cpu_text, Claim kind, Counter **ret) {
    CLEANUP(event_list_done) EventList events = parse(text);
    IdList *cpus = &cpu_lists[n_claims];
    assert_int_equal(parse_cpus(cpu_text, cpus, NULL), 0);

    int r = 0;
    kind.cpus = cpus;
    for (size_t i = 0; i < events.count && r == 0; i++) {
        Claim *claim = &claims[n_claims++];
        *claim = kind;
        r = counter_pool_acquire(pool, &events.items[i], claim, &error);
        *ret = claim->counter;
    }
    return r;
}

static inline int try_acquire(const char *text, const char *cpu_text, const char *holder, Counter **ret) {
    return try_claim(text, cpu_text, (Claim){.holder = holder, .rank = RANK_ROOT}, ret);
}

static inline void release(const char *holder) {
    for (size_t i = 0; i < n_claims; i++)
        if (claims[i].counter && strcmp(claims[i].holder, holder) == 0)
            counter_pool_release(pool, &claims[i]);
}

/* Gives the counter of the last event. */
static inline Counter *acquire(const char *text, const char *cpus, const char *holder) {
    Counter *counter = NULL;
    if (try_acquire(text, cpus, holder, &counter) < 0)
        fail_msg("%s", error.message);
    return counter;
}

static inline void assert_status(Counter *counter, const char *status, const char *cause) {
    const char *reason = NULL;
    assert_string_equal(counter_status_name(counter_status(counter, NULL, &reason)), status);
    assert_contains(reason, cause);
}

static inline void assert_counts_on(Counter *counter, const char *cpu_text) {
    CLEANUP(id_list_done) IdList cpus = {0};
    assert_int_equal(parse_cpus(cpu_text, &cpus, NULL), 0);
    for (unsigned cpu = 0; cpu < MODEL_CPUS; cpu++) {
        assert_int_equal(model_counts(counter, cpu), id_list_contains(&cpus, cpu));
        assert_int_equal(counter_counts_on(counter, cpu), id_list_contains(&cpus, cpu));
    }
    if (cpus.count > 0)
        assert_int_equal(counter_status(counter, &cpus, NULL), COUNTER_COUNTING);
}

static inline void check_times(unsigned times) {
    while (times-- > 0)
        counter_pool_check(pool);
}

static inline unsigned take_interrupts(unsigned first_cpu, unsigned last_cpu) {
    unsigned sum = 0;
    for (unsigned cpu = first_cpu; cpu <= last_cpu; cpu++) {
        sum += model.cpus[cpu].interrupts;
        model.cpus[cpu].interrupts = 0;
    }
    return sum;
}
