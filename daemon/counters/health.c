/* Reading a counter interrupts its CPU, so the check that runs every second reads as few as it can.
 *
 * One is enough to find a loss. A CPU that goes offline drops all of its counters. And the kernel places
 * pinned counters oldest first, giving up on the rest at the first that does not fit: if any of ours has
 * lost its place, so has the youngest. A freeze can hit one counter alone, so those that can show one are
 * read in turn. */

#include "daemon/counters/health.h"

#include "daemon/counters/hardware.h"
#include "lib/events/machine.h"

static bool is_wanted(const Counter *counter, unsigned cpu) {
    return counter && counter->slots[cpu].users > 0;
}

static bool needs_opening(const Counter *counter, unsigned cpu) {
    return is_wanted(counter, cpu) && !slot_is_open(&counter->slots[cpu]) &&
           counter->slots[cpu].state != SLOT_ABSENT;
}

int health_explain_taken(Counter *const counters[static COUNTER_POOL_SIZE], Counter *counter, unsigned cpu) {
    const Event *events[COUNTER_POOL_SIZE + 2] = {&counter->event};
    size_t n_events = 1;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        const Counter *other = counters[i];
        if (other && other != counter && other->event.on_core_pmu &&
            (slot_is_open(&other->slots[cpu]) || slot_is_taken(&other->slots[cpu])))
            events[n_events++] = &other->event;
    }

    const int r = hardware_fits(events, n_events, (int)cpu);
    if (r == -EBUSY) /* somebody has the whole PMU */
        return 0;
    if (r <= 0)
        return r < 0 ? r : -EBUSY;

    events[n_events++] = &hardware_cycles;
    if (machine_has_nmi_watchdog() && hardware_fits(events, n_events, (int)cpu) == 0)
        counter->slots[cpu].state = SLOT_WATCHDOG;
    return 0;
}

static bool reopen(Counter *const counters[static COUNTER_POOL_SIZE], Counter *counter, unsigned cpu) {
    Slot *slot = &counter->slots[cpu];
    const Slot before = *slot;

    slot_open(counter, cpu);
    if (slot_is_taken(slot) && slot_is_taken(&before) &&
        (before.state == SLOT_TAKEN || machine_has_nmi_watchdog()))
        slot->state = before.state;
    else if (slot_is_taken(slot))
        health_explain_taken(counters, counter, cpu);
    return slot->state != before.state;
}

bool health_repair(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    bool any_frozen = false;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        any_frozen |= counters[i] && counters[i]->slots[cpu].state == SLOT_FROZEN;

    bool changed = false;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counters[i] && slot_is_open(&counters[i]->slots[cpu]))
            changed |= slot_examine(counters[i], cpu, any_frozen);

    /* Those that were counting get their places back before any that were waiting for one. */
    Counter *waiting[COUNTER_POOL_SIZE];
    size_t n_waiting = 0;
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        if (!needs_opening(counters[i], cpu))
            continue;
        if (counters[i]->slots[cpu].senior)
            changed |= reopen(counters, counters[i], cpu);
        else
            waiting[n_waiting++] = counters[i];
    }
    for (size_t i = 0; i < n_waiting; i++)
        changed |= reopen(counters, waiting[i], cpu);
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
        if (!is_wanted(counters[i], cpu) || counters[i]->slots[cpu].state == SLOT_ABSENT)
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
    if (changed)
        health_repair(counters, cpu);
    return changed;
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
