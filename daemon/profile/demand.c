#include "daemon/profile/demand.h"

#include <math.h>

#include "lib/util/macros.h"

#define BISECTIONS 24

void demand_update(Demand *demand, const Row *row, double seconds, bool burst) {
    const double calls = row->count.calls - demand->calls;
    const double weight = row->sum.weight - demand->weight;

    demand->windows =
        weight > 0 ? 1 + (row->sum.switches - demand->switches) / weight : MAX(demand->windows, 1);
    if (seconds < CONTROL_SECONDS) {
        demand->rate = MAX(demand->rate, calls / CONTROL_SECONDS);
        return;
    }

    const double recent = burst ? calls - demand->rate * (seconds - CONTROL_SECONDS) : 0;
    demand->rate = MAX(calls / seconds, recent / CONTROL_SECONDS);
    demand->calls = row->count.calls;
    demand->weight = row->sum.weight;
    demand->switches = row->sum.switches;
}

/* Sets the periods that give no demand more than `share`, and returns their cost. */
static double apply_share(Demand *const *demands, size_t count, double share) {
    double windows = 0;

    for (size_t i = 0; i < count; i++) {
        Demand *demand = demands[i];
        const double wanted = demand->rate * demand->windows;
        const double period = MIN(ceil(wanted / share), floor(demand->rate / MEASURED_PER_SECOND_MIN));
        demand->period = (uint16_t)MIN(MAX(period, 1), UINT16_MAX);
        windows += wanted / demand->period;
    }
    return windows;
}

double demands_plan(Demand *const *demands, size_t count, double budget) {
    double low = 1;
    double high = MAX(budget, low);

    const double most = apply_share(demands, count, high);
    if (most <= budget)
        return most;
    const double least = apply_share(demands, count, low);
    if (least >= budget)
        return least;
    for (unsigned i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        if (apply_share(demands, count, middle) <= budget)
            low = middle;
        else
            high = middle;
    }
    return apply_share(demands, count, low);
}
