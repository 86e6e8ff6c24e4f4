/* Reading a counter interrupts its CPU, so the check that runs every second reads as few as it can.
 *
 * One is enough to find a loss. A CPU that goes offline drops all of its counters. And the kernel places
 * counters oldest first, or in turns when they do not fit: if any of ours has been off the PMU, so has the
 * youngest. A freeze can hit one counter alone, so those that can show one are read in turn. */

#include "daemon/counters/health.h"

#include "daemon/counters/placement.h"

bool health_repair(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    SlotState before[COUNTER_POOL_SIZE] = {0};
    bool any_frozen = false;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        before[i] = counters[i] ? counters[i]->slots[cpu].state : SLOT_IDLE;
        any_frozen |= before[i] == SLOT_FROZEN;
    }

    bool changed = false;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counters[i] && slot_is_open(&counters[i]->slots[cpu]))
            changed |= slot_examine(counters[i], cpu, any_frozen);

    placement_arrange(counters, cpu);
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        changed |= counters[i] && counters[i]->slots[cpu].state != before[i];
    return changed;
}

static bool is_better_sentinel(const Counter *candidate, const Counter *best, unsigned cpu) {
    if (!best || candidate->event.on_core_pmu != best->event.on_core_pmu)
        return !best || candidate->event.on_core_pmu;
    return candidate->slots[cpu].opened_ns > best->slots[cpu].opened_ns;
}

Health health_of(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    Health health = HEALTH_UNUSED;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        if (!counters[i] || !slot_is_wanted(&counters[i]->slots[cpu]) ||
            counters[i]->slots[cpu].state == SLOT_CROWDED)
            continue;
        if (counters[i]->slots[cpu].state != SLOT_COUNTING)
            return HEALTH_AILING;
        health = HEALTH_WELL;
    }
    return health;
}

bool health_check(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    if (health_of(counters, cpu) == HEALTH_AILING)
        return health_repair(counters, cpu);

    Counter *sentinel = NULL;
    Counter *in_turn = NULL;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        Counter *counter = counters[i];
        if (!counter || !counter_counts_on(counter, cpu))
            continue;

        if (is_better_sentinel(counter, sentinel, cpu))
            sentinel = counter;
        if (event_always_advances(&counter->event) &&
            (!in_turn || counter->slots[cpu].read_ns < in_turn->slots[cpu].read_ns))
            in_turn = counter;
    }

    const bool changed = (sentinel && slot_examine(sentinel, cpu, false)) ||
                         (in_turn && in_turn != sentinel && slot_examine(in_turn, cpu, false));
    if (changed || (sentinel && sentinel->slots[cpu].has_waited))
        return health_repair(counters, cpu) || changed;
    return false;
}

bool health_take_offline(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    bool changed = false;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counters[i] && counters[i]->slots[cpu].state != SLOT_IDLE) {
            slot_close(counters[i], cpu);
            changed = true;
        }
    return changed;
}
