#include "daemon/profile/demand.h"

#include <math.h>

#include "lib/util/macros.h"

#define BISECTIONS 20
#define MEMORY_SECONDS 0.4

/* Only drawn calls show their variance, and a few may hide most of it. So it is taken to be at least that of
 * half the mean. */
static double deviation_since(const Demand *demand, const Row *row) {
    const Column *time = &row->columns[COLUMN_CPU_TIME];
    const double mean = (time->raw - demand->time.raw) / (row->sum.weight - demand->sum.weight);
    const double excess = row->sum.excess_weight - demand->sum.excess_weight;
    const double variance = excess > 0 ? (time->squares - demand->time.squares) / excess - mean * mean : 0;

    return sqrt(fmax(variance, mean * mean / 4));
}

void demand_update(Demand *demand, const Row *row, double seconds, bool burst) {
    const double calls = row->count.calls - demand->calls;
    const double weight = row->sum.weight - demand->sum.weight;
    const double kept = exp(-seconds / MEMORY_SECONDS);

    demand->windows =
        weight > 0 ? 1 + (row->sum.switches - demand->sum.switches) / weight : MAX(demand->windows, 1);
    if (weight > 0 && demand->deviation == 0)
        demand->deviation = deviation_since(demand, row);
    if (seconds < CONTROL_SECONDS) {
        demand->rate = MAX(demand->rate, calls / CONTROL_SECONDS);
        return;
    }

    const double in_burst = burst ? calls - demand->rate * (seconds - CONTROL_SECONDS) : 0;
    demand->recent = kept * demand->recent + (1 - kept) * calls / seconds;
    demand->rate = fmax(fmax(calls / seconds, in_burst / CONTROL_SECONDS), demand->recent);
    if (weight > 0)
        demand->deviation = kept * demand->deviation + (1 - kept) * deviation_since(demand, row);
    demand->calls = row->count.calls;
    demand->sum = row->sum;
    demand->time = row->columns[COLUMN_CPU_TIME];
}

/* Each demand may have `equal` windows a second, or `by_error` times its part in the error if that is more.
 * That part is Neyman's allocation for a stratified sample. */
typedef struct Shares {
    double equal;
    double by_error;
} Shares;

static double error_part(const Demand *demand) {
    return demand->rate * fmax(demand->deviation, 1) * sqrt(demand->windows);
}

/* Sets the periods, and returns their cost. */
static double apply(Demand *const *demands, size_t count, Shares shares) {
    double windows = 0;

    for (size_t i = 0; i < count; i++) {
        Demand *demand = demands[i];
        const double wanted = demand->rate * demand->windows;
        const double period = ceil(wanted / fmax(shares.equal, shares.by_error * error_part(demand)));
        demand->period = (uint16_t)fmin(fmax(period, 1), PERIOD_MAX);
        windows += wanted / demand->period;
    }
    return windows;
}

/* Raises one member of `shares` as far as the budget allows, between two bounds. */
static void raise_share(Demand *const *demands, size_t count, double budget, Shares *shares, double *member,
                        double low, double high) {
    for (unsigned i = 0; i < BISECTIONS; i++) {
        *member = sqrt(low * high);
        if (apply(demands, count, *shares) <= budget)
            low = *member;
        else
            high = *member;
    }
    *member = low;
}

double demands_plan(Demand *const *demands, size_t count, double budget) {
    Shares shares = {.equal = INFINITY};
    double parts = 0;

    const double all = apply(demands, count, shares);
    if (all <= budget)
        return all;
    for (size_t i = 0; i < count; i++)
        parts += error_part(demands[i]);
    raise_share(demands, count, budget / 2, &shares, &shares.equal, budget / 2 / (double)count, budget / 2);
    raise_share(demands, count, budget, &shares, &shares.by_error, budget / 2 / parts, 1);
    return apply(demands, count, shares);
}
