/* One counter on one CPU. */

#include "daemon/counters/counter.h"
#include "daemon/counters/hardware.h"
#include "lib/util/clock.h"

typedef enum Verdict {
    VERDICT_ALIVE,
    VERDICT_FROZEN,
    VERDICT_GONE,
} Verdict;

static int tell_sink(const Counter *counter, unsigned cpu, int fd) {
    return counter->index < 0 ? 0 : counter->sink->set(counter->sink, (unsigned)counter->index, cpu, fd);
}

void slot_close(Counter *counter, unsigned cpu) {
    Slot *slot = &counter->slots[cpu];
    if (slot->state == SLOT_COUNTING)
        tell_sink(counter, cpu, -1);
    perf_close(&slot->fd);
    slot->state = SLOT_IDLE;
}

static void fail(Counter *counter, unsigned cpu, SlotState state, int errnum) {
    slot_close(counter, cpu);
    counter->slots[cpu].state = state;
    counter->slots[cpu].errnum = errnum;
}

static int take_reading(Slot *slot) {
    const int r = perf_read(slot->fd, &slot->reading);
    slot->read_ns = monotonic_ns();
    return r;
}

/* The two clocks drift apart a little, and are not read at one instant. */
static bool ran_all_along(const Slot *before, const Slot *after) {
    const uint64_t ran = after->reading.time_running - before->reading.time_running;
    const uint64_t passed = after->read_ns - before->read_ns;
    return ran > 0 && ran + passed / 64 + NS_PER_MS >= passed;
}

/* A CPU that goes offline, as all but one do on suspend, drops its counters for good, and read(2) goes on
 * giving their last values. What shows it is that their clock has stopped. */
static Verdict judge(const Event *event, Slot *slot, unsigned cpu, bool distrust_pmu) {
    const Slot before = *slot;
    if (take_reading(slot) < 0)
        return VERDICT_GONE;

    if (!ran_all_along(&before, slot)) {
        const uint64_t time_running = slot->reading.time_running;
        if (take_reading(slot) < 0 || slot->reading.time_running == time_running)
            return VERDICT_GONE;
    }

    const uint64_t advance = slot->reading.count - before.reading.count;
    if (event_always_advances(event))
        return advance < HARDWARE_LEAST_ADVANCE ? VERDICT_FROZEN : VERDICT_ALIVE;
    if (event->on_core_pmu && advance == 0 && distrust_pmu && hardware_is_frozen((int)cpu))
        return VERDICT_FROZEN;
    return VERDICT_ALIVE;
}

static void follow(Counter *counter, unsigned cpu, Verdict verdict) {
    Slot *slot = &counter->slots[cpu];
    if (verdict == VERDICT_GONE) {
        slot_close(counter, cpu);
    } else if (verdict == VERDICT_FROZEN) {
        if (slot->state == SLOT_COUNTING)
            tell_sink(counter, cpu, -1);
        slot->state = SLOT_FROZEN;
    } else if (slot->state != SLOT_COUNTING) {
        const int r = tell_sink(counter, cpu, slot->fd);
        if (r < 0)
            fail(counter, cpu, SLOT_FAILED, -r);
        else
            slot->state = SLOT_COUNTING;
    }
}

bool slot_examine(Counter *counter, unsigned cpu, bool distrust_pmu) {
    Slot *slot = &counter->slots[cpu];
    const SlotState before = slot->state;
    follow(counter, cpu, judge(&counter->event, slot, cpu, distrust_pmu));
    return slot->state != before;
}

void slot_open(Counter *counter, unsigned cpu) {
    Slot *slot = &counter->slots[cpu];
    slot->senior = false;

    const int fd = hardware_open(&counter->event, (int)cpu);
    if (fd < 0) {
        const SlotState state = hardware_lacks_event(-fd) ? SLOT_ABSENT : SLOT_FAILED;
        fail(counter, cpu, fd == -EBUSY ? SLOT_TAKEN : state, -fd);
        return;
    }

    slot->fd = fd;
    slot->opened_ns = monotonic_ns();
    /* With no room on the PMU it opens all the same. It is not kept: enabling it later would put it back in
     * its old place in the queue, ahead of counters that are running. */
    if (take_reading(slot) < 0) {
        fail(counter, cpu, SLOT_TAKEN, EBUSY);
        return;
    }

    const Verdict verdict = judge(&counter->event, slot, cpu, true);
    if (verdict == VERDICT_GONE)
        fail(counter, cpu, SLOT_FAILED, ENODEV);
    else
        follow(counter, cpu, verdict);
    slot->senior = slot->state == SLOT_COUNTING;
}
