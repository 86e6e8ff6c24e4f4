#include "daemon/counters/counter.h"

#include <string.h>

#include "daemon/counters/hardware.h"
#include "lib/events/cpus.h"
#include "lib/events/machine.h"

Counter *counter_new(const Event *event, unsigned n_slots) {
    AUTO_FREE Counter *counter = calloc(1, sizeof(*counter) + n_slots * sizeof(Slot));
    if (!counter)
        return NULL;

    counter->event = *event;
    counter->event.name = strdup(event->name);
    counter->index = -1;
    counter->proof = event->on_core_pmu ? PROOF_NONE : PROOF_ADVANCED;
    counter->n_slots = n_slots;
    for (unsigned cpu = 0; cpu < n_slots; cpu++)
        counter->slots[cpu].fd = -1;
    return counter->event.name ? TAKE_PTR(counter) : NULL;
}

void counter_free(Counter *counter) {
    for (unsigned cpu = 0; cpu < counter->n_slots; cpu++)
        slot_close(counter, cpu);
    buffer_done(&counter->reason);
    free(counter->event.name);
    free(counter);
}

int counter_holders(const Counter *counter, StringList *ret) {
    StringList holders = {0};
    for (const Claim *claim = counter->claims; claim; claim = claim->next) {
        const char *holder = claim->holder;
        if (!string_list_contains(&holders, holder) && string_list_add(&holders, holder) < 0) {
            string_list_done(&holders);
            return -ENOMEM;
        }
    }
    *ret = holders;
    return 0;
}

int counter_index(const Counter *counter) {
    return counter->index;
}

const Event *counter_event(const Counter *counter) {
    return &counter->event;
}

bool counter_counts_on(const Counter *counter, unsigned cpu) {
    return cpu < counter->n_slots && counter->slots[cpu].state == SLOT_COUNTING;
}

Proof counter_proof(const Counter *counter) {
    return counter->proof;
}

int counter_read(const Counter *counter, unsigned cpu, uint64_t *ret) {
    PerfReading reading;

    const int r = counter_counts_on(counter, cpu) ? perf_read(counter->slots[cpu].fd, &reading) : -ENODATA;
    if (r == 0)
        *ret = reading.count;
    return r;
}

const char *counter_status_name(CounterStatus status) {
    static const char *const names[] = {
        [COUNTER_COUNTING] = "counting",
        [COUNTER_PARTIAL] = "partial",
        [COUNTER_NOT_COUNTED] = "not-counted",
        [COUNTER_NOT_SUPPORTED] = "not-supported",
    };
    return names[status];
}

static const char *slot_cause(const Counter *counter, const Slot *slot) {
    switch (slot->state) {
    case SLOT_TAKEN:
        return "another user of the PMU, such as perf or a guest, needs the hardware counters; "
               "counting resumes when it lets go";
    case SLOT_CROWDED:
        return REASON_CROWDED;
    case SLOT_WATCHDOG:
        return "one hardware counter is missing, and the NMI watchdog, which on most kernels holds one, is "
               "on; "
               "'sysctl kernel.nmi_watchdog=0' turns it off";
    case SLOT_FROZEN:
        return HARDWARE_FROZEN_REASON;
    case SLOT_ABSENT:
        return hardware_lack_reason(&counter->event, slot->errnum, counter->machine_has_pmu);
    default:
        return hardware_failure_reason(slot->errnum);
    }
}

static SlotState state_within(const Counter *counter, const IdList *cpus, unsigned cpu) {
    return !cpus || cpus->count == 0 || id_list_contains(cpus, cpu) ? counter->slots[cpu].state : SLOT_IDLE;
}

static void add_cause(Counter *counter, const IdList *cpus, SlotState state, bool everywhere) {
    CLEANUP(id_list_done) IdList affected = {0};
    Buffer *reason = &counter->reason;
    for (unsigned cpu = 0; cpu < counter->n_slots; cpu++)
        if (state_within(counter, cpus, cpu) == state && id_list_add(&affected, cpu) < 0)
            reason->failed = true;
    if (affected.count == 0)
        return;

    if (!everywhere) {
        buffer_printf(reason, "%s CPU%s ", reason->length > 0 ? ". On" : "on", affected.count > 1 ? "s" : "");
        cpus_format(&affected, reason);
        buffer_add(reason, ", ");
    }
    buffer_add(reason, slot_cause(counter, &counter->slots[affected.items[0]]));
}

/* Nothing runs on an offline CPU, so nothing is missed there. */
CounterStatus counter_status(Counter *counter, const IdList *cpus, const char **ret_reason) {
    unsigned n_in_state[SLOT_STATE_COUNT] = {0};
    for (unsigned cpu = 0; cpu < counter->n_slots; cpu++)
        n_in_state[state_within(counter, cpus, cpu)]++;
    const unsigned n_online = counter->n_slots - n_in_state[SLOT_IDLE];

    const char *reason = NULL;
    CounterStatus status = COUNTER_COUNTING;
    if (n_online == 0) {
        reason = "all of its CPUs are offline";
        status = COUNTER_NOT_COUNTED;
    } else if (counter->proof == PROOF_SILENT && n_in_state[SLOT_COUNTING] > 0) {
        reason = "it stood still under a workload that must cause it. A hypervisor may be filtering it out";
        status = COUNTER_NOT_COUNTED;
    } else if (n_in_state[SLOT_COUNTING] < n_online) {
        buffer_clear(&counter->reason);
        for (SlotState state = SLOT_COUNTING + 1; state < SLOT_STATE_COUNT; state++)
            if (n_in_state[state] > 0)
                add_cause(counter, cpus, state, n_in_state[state] == n_online);

        reason = counter->reason.failed ? "out of memory" : buffer_text(&counter->reason);
        status = n_in_state[SLOT_COUNTING] > 0 ? COUNTER_PARTIAL : COUNTER_NOT_COUNTED;
        if (n_in_state[SLOT_ABSENT] == n_online)
            status = COUNTER_NOT_SUPPORTED;
    }

    if (ret_reason)
        *ret_reason = reason;
    return status;
}
