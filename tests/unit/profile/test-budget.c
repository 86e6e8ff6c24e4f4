/* The sampling policy, run against a model of the probe in steps of a millisecond. */

#include <math.h>

#include "daemon/profile/budget.h"
#include "daemon/profile/demand.h"
#include "tests/unit/profile/near.h"

#define CPUS 2
#define BUDGET_NS (0.005 * CPUS * 1e9)
#define POLICY_NS 150e3
#define STEPS 30000
#define SPAN 10000
#define SYSCALLS 30
#define RARE (SYSCALLS - 1)

typedef struct Scenario {
    double window_ns;
    unsigned delay; /* from a notification to the policy's run */
    double (*calls)(unsigned step, unsigned site);
} Scenario;

typedef struct Model {
    Scenario scenario;
    Random random;
    Budget budget;
    BudgetLimits limits;
    Demand demands[SYSCALLS];
    Row rows[SYSCALLS];
    uint8_t throttled[SYSCALLS];
    uint64_t windows;
    uint64_t charged;
    unsigned interval; /* steps */
    unsigned last_run;
    unsigned rested;
    unsigned next_run;
    bool has_burst;
    double spent_ns[STEPS];
} Model;

static void run_policy(Model *model, unsigned step) {
    Demand *demands[SYSCALLS];
    const double seconds = (step - model->interval) / 1e3;
    bool is_sampled = false;

    for (unsigned i = 0; i < SYSCALLS; i++)
        demand_update(demands[i] = &model->demands[i], &model->rows[i], seconds, model->has_burst);
    if (seconds >= CONTROL_SECONDS)
        model->interval = step;
    budget_charge(&model->budget, (step - model->last_run) / 1e3,
                  (double)(model->windows - model->charged) * model->scenario.window_ns + POLICY_NS);
    const Allowance allowance = budget_allow(&model->budget, model->scenario.window_ns);
    demands_plan(demands, SYSCALLS, allowance.windows_a_second);
    for (unsigned i = 0; i < SYSCALLS; i++)
        is_sampled |= demands[i]->period > 1;

    memset(model->throttled, 0, sizeof(model->throttled));
    model->limits = budget_limits(allowance, model->windows, CPUS);
    model->charged = model->windows;
    model->last_run = step;
    model->rested = step + (unsigned)(budget_rest_ns(&model->budget, POLICY_NS) / 1000000);
    model->next_run = MAX(is_sampled ? model->interval + 101 : step + 1000, model->rested);
    model->has_burst = false;
    model->spent_ns[step] += POLICY_NS;
}

static void make_call(Model *model, unsigned step, unsigned site) {
    const unsigned period = model->demands[site].period;
    const bool is_throttled = model->windows > model->limits.throttle_at;
    const unsigned weight = period * (is_throttled ? throttle_factor(period, model->throttled[site]) : 1);
    Row *row = &model->rows[site];

    row->count.calls++;
    if (random_below(&model->random, weight) != 0)
        return;
    row->measured++;
    row->sum.weight += weight;
    row->columns[COLUMN_CPU_TIME].raw += 1000.0 * weight;
    model->throttled[site] += is_throttled && model->throttled[site] < UINT8_MAX;
    model->spent_ns[step] += model->scenario.window_ns;
    if (++model->windows > model->limits.notify_at && !model->has_burst) {
        model->has_burst = true;
        model->next_run = MAX(step + model->scenario.delay, model->rested);
    }
}

/* Checks that no 10 s cost too much, and that the budget was not wasted either. */
static Model *simulate(Scenario scenario) {
    static Model model;
    double sum = 0;
    double worst = 0;

    model = (Model){.scenario = scenario, .random = {1}, .budget.ns_a_second = BUDGET_NS};
    for (unsigned step = 0; step < STEPS; step++) {
        if (step >= model.next_run)
            run_policy(&model, step);
        for (unsigned site = 0; site < SYSCALLS; site++)
            for (unsigned n = site == RARE ? step % 100 == 0 : (unsigned)scenario.calls(step, site); n > 0;
                 n--)
                make_call(&model, step, site);
        sum += model.spent_ns[step] - (step >= SPAN ? model.spent_ns[step - SPAN] : 0);
        worst = fmax(worst, sum / (BUDGET_NS * SPAN / 1e3));
    }
    print_message("%.0f ns a window, %u ms late: %.2f budgets\n", scenario.window_ns, scenario.delay, worst);
    assert_in_range((unsigned)(100 * worst), 50, 120);
    return &model;
}

static double one_loop(unsigned step, unsigned site) {
    return site == 0 && step > 3000 ? 200 : 0;
}

static double bursts(unsigned step, unsigned site) {
    return site == 0 && step % 250 < 25 ? 2000 : 0;
}

static double rare_bursts(unsigned step, unsigned site) {
    return site < 3 && step % 3000 < 50 ? 1000 : 0;
}

/* Each phase has other busy calls. */
static double build(unsigned step, unsigned site) {
    return (site + step / 300) % 4 == 0 ? 100 / (1 + site / 4) : site % 2;
}

static void test_any_ten_seconds_keep_to_the_budget(void **state UNUSED) {
    double (*const loads[])(unsigned, unsigned) = {one_loop, bursts, rare_bursts, build};

    for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
        if (loads[i] != rare_bursts)
            simulate((Scenario){1500, 1, loads[i]});
        simulate((Scenario){15000, 1, loads[i]});
        simulate((Scenario){15000, 80, loads[i]});
    }
}

static void test_a_rare_call_is_always_measured_beside_a_busy_one(void **state UNUSED) {
    const Row *rare = &simulate((Scenario){15000, 80, bursts})->rows[RARE];
    assert_near(rare->measured, rare->count.calls, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_ten_seconds_keep_to_the_budget),
        cmocka_unit_test(test_a_rare_call_is_always_measured_beside_a_busy_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
