/* One counter on one CPU. */

#include "daemon/counters/counter.h"
#include "daemon/counters/hardware.h"
#include "lib/util/clock.h"

/* KVM counts each instruction that it emulates, even with no counter behind it. So an advance of less than
 * one in so many ns proves nothing, and the test is made again over no more than one reading. */
#define SLOWEST_NS 1000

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
    slot->is_pinned = false;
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

/* A counter that is off the PMU goes on giving its last value. So does one whose CPU went offline, as all but
 * one do on suspend, which is for good. What shows both is that its clock has stopped. */
static Verdict judge(const Event *event, Slot *slot, unsigned cpu, bool distrust_pmu) {
    Slot before = *slot;
    if (take_reading(slot) < 0)
        return VERDICT_GONE;

    const bool is_slow =
        slot->reading.count - before.reading.count < (slot->read_ns - before.read_ns) / SLOWEST_NS;
    slot->has_waited = !ran_all_along(&before, slot);
    if (slot->has_waited || (is_slow && event_always_advances(event))) {
        before = *slot;
        if (take_reading(slot) < 0 || slot->reading.time_running == before.reading.time_running)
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

    if (counter->proof == PROOF_NONE && slot->reading.count > event_least_under_load(&counter->event))
        counter->proof = PROOF_ADVANCED;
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

void slot_open(Counter *counter, unsigned cpu, bool pinned) {
    Slot *slot = &counter->slots[cpu];

    const int fd = hardware_open(&counter->event, (int)cpu, pinned);
    if (fd < 0) {
        const SlotState state = hardware_lacks_event(-fd) ? SLOT_ABSENT : SLOT_FAILED;
        fail(counter, cpu, fd == -EBUSY ? SLOT_TAKEN : state, -fd);
        return;
    }

    slot->fd = fd;
    slot->is_pinned = pinned;
    slot->opened_ns = monotonic_ns();
    /* With no room on the PMU it opens all the same. It is not kept, or the kernel would multiplex the
     * counters of others with it. */
    const Verdict verdict = take_reading(slot) < 0 ? VERDICT_GONE : judge(&counter->event, slot, cpu, true);
    if (verdict != VERDICT_GONE)
        follow(counter, cpu, verdict);
    else if (counter->event.on_core_pmu)
        fail(counter, cpu, SLOT_TAKEN, EBUSY);
    else
        fail(counter, cpu, SLOT_FAILED, ENODEV);
}
