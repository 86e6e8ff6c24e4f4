#pragma once

/* OverheadBudget= as a token bucket. What was not spent is saved, up to half a second's worth, and what was
 * overspent is paid back. So no 10 s can cost much more than their share. */

#include <stdint.h>

#include "bpf/shared/budget.h"

typedef struct Budget {
    double ns_a_second;
    double spent_ns; /* beyond what has come in; 0 is a full bucket */
} Budget;

/* What the probe may spend until the policy runs again. */
typedef struct Allowance {
    double windows_a_second; /* to plan the periods for */
    double windows;          /* in all, before it throttles */
    double large_calls;
} Allowance;

void budget_charge(Budget *budget, double seconds, double ns);
Allowance budget_allow(const Budget *budget, double window_ns);
/* `windows` is the probe's count so far. */
BudgetLimits budget_limits(Allowance allowance, uint64_t windows, unsigned cpus);
/* How long the policy must rest after a run that took this long. */
uint64_t budget_rest_ns(const Budget *budget, uint64_t run_ns);
