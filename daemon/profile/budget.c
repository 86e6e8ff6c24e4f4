#include "daemon/profile/budget.h"

#include <math.h>

#include "daemon/profile/demand.h"
#include "lib/util/clock.h"

#define SAVED_SECONDS 0.5
/* The rest is for what the policy does not time: its wake-ups, and the cache misses that it leaves behind. */
#define PLANNED_SHARE 0.9
/* Of the budget, however deep the debt. */
#define PLANNED_SHARE_MIN 0.05
#define LARGE_SHARE 0.25
#define POLICY_SHARE 0.25
/* The policy takes no more than one part in so many of a CPU, however many bursts there are. */
#define POLICY_REST 20

void budget_charge(Budget *budget, double seconds, double ns) {
    budget->spent_ns = fmax(budget->spent_ns + ns - seconds * budget->ns_a_second * PLANNED_SHARE, 0);
}

static double saved_ns(const Budget *budget) {
    return budget->ns_a_second * SAVED_SECONDS - budget->spent_ns;
}

Allowance budget_allow(const Budget *budget, double window_ns) {
    const double whole = budget->ns_a_second / window_ns;
    const double fullness = saved_ns(budget) / (budget->ns_a_second * SAVED_SECONDS);
    const double planned = whole * fmax(PLANNED_SHARE * (1 + fullness) / 2, PLANNED_SHARE_MIN);

    return (Allowance){
        .windows_a_second = planned,
        .windows = fmax(saved_ns(budget), 0) / window_ns + planned * CONTROL_SECONDS,
        .large_calls = whole * CONTROL_SECONDS * LARGE_SHARE,
    };
}

BudgetLimits budget_limits(Allowance allowance, uint64_t windows, unsigned cpus) {
    return (BudgetLimits){
        .notify_at = windows + (uint64_t)(allowance.windows / 2),
        .throttle_at = windows + (uint64_t)allowance.windows,
        .large_max = (uint32_t)fmin(ceil(allowance.large_calls / cpus), UINT16_MAX),
    };
}

uint64_t budget_rest_ns(const Budget *budget, uint64_t run_ns) {
    const double within_share = (double)NS_PER_SECOND / (budget->ns_a_second * POLICY_SHARE);
    const double rest = fmin(POLICY_REST * (double)run_ns, CONTROL_SECONDS * NS_PER_SECOND);

    return (uint64_t)(saved_ns(budget) > 0 ? rest : fmax(rest, within_share * (double)run_ns));
}
