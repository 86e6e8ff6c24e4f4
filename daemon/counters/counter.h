#pragma once

#include "daemon/counters/claim.h"
#include "daemon/counters/perf.h"
#include "lib/events/event.h"
#include "lib/util/buffer.h"

#define COUNTER_POOL_SIZE 16
/* So many of them may be held by members alone. */
#define COUNTERS_FOR_MEMBERS 8

typedef enum CounterStatus {
    COUNTER_COUNTING,
    COUNTER_PARTIAL,
    COUNTER_NOT_COUNTED,
    COUNTER_NOT_SUPPORTED,
} CounterStatus;

typedef enum Proof {
    PROOF_NONE,
    PROOF_ADVANCED,
    PROOF_SILENT, /* under a workload that must have caused it */
} Proof;

/* An event, open on some CPUs, shared by all who asked for the same encoding. */
typedef struct Counter Counter;

/* Is given the descriptor of a counter when it starts to count on a CPU, and `fd` -1 when it stops. A
 * counter that comes back may start again from 0. `set` returns 0 or a negative errno. */
typedef struct CounterSink {
    int (*set)(struct CounterSink *sink, unsigned index, unsigned cpu, int fd);
} CounterSink;

/* Its place in the pool, the lowest that was free; -1 for a counter that is not supported. */
int counter_index(const Counter *counter);
const Event *counter_event(const Counter *counter);
/* Its state now on `cpus` (empty: all that it is open on). The reason, cause and way out, is set for every
 * status but COUNTER_COUNTING, and holds until the next call on this counter. */
CounterStatus counter_status(Counter *counter, const IdList *cpus, const char **ret_reason);
bool counter_counts_on(const Counter *counter, unsigned cpu);
/* Whether it is known to be able to count; see proof.h. */
Proof counter_proof(const Counter *counter);
/* Its count on a CPU, or a negative errno where it is not counting. Interrupts that CPU. */
int counter_read(const Counter *counter, unsigned cpu, uint64_t *ret);
/* The profiles that hold it. */
int counter_holders(const Counter *counter, StringList *ret);
const char *counter_status_name(CounterStatus status);

/* The rest is the inside of a Counter, for this folder: one slot for each CPU. The sink has a slot's
 * descriptor exactly while the slot is SLOT_COUNTING, so in every other state the probe's read fails, and is
 * never a false zero. */

typedef enum SlotState {
    SLOT_IDLE, /* nobody wants it, or its CPU is offline */
    SLOT_COUNTING,
    SLOT_TAKEN,    /* others hold the hardware counters */
    SLOT_WATCHDOG, /* taken, and the NMI watchdog's counter is the one that is missing */
    SLOT_CROWDED,  /* pmusys's own counters leave it no room */
    SLOT_FROZEN,   /* open, but standing still */
    SLOT_ABSENT,   /* this CPU has no such event */
    SLOT_FAILED,   /* could not be opened, for a reason that may pass */
    SLOT_STATE_COUNT,
} SlotState;

typedef struct Slot {
    SlotState state;
    int fd;
    int errnum; /* why it is absent or failed */
    unsigned users;
    bool is_pinned;
    bool leaves_spare;  /* it is open on the condition that a general counter stays free */
    bool has_waited;    /* between its last two readings it was off the PMU for a while */
    uint64_t opened_ns; /* its place in the kernel's queue for the PMU */
    uint64_t read_ns;
    PerfReading reading;
} Slot;

struct Counter {
    Event event;
    int index;
    CounterSink *sink;
    bool machine_has_pmu;
    Proof proof;
    Claim *claims; /* the oldest first */
    Buffer reason;
    Counter *next;
    unsigned n_slots;
    Slot slots[]; /* by CPU number */
};

/* counter.c */
Counter *counter_new(const Event *event, unsigned n_slots);
void counter_free(Counter *counter);

/* slot.c */
static inline bool slot_is_open(const Slot *slot) {
    return slot->state == SLOT_COUNTING || slot->state == SLOT_FROZEN;
}

static inline bool slot_is_taken(const Slot *slot) {
    return slot->state == SLOT_TAKEN || slot->state == SLOT_WATCHDOG;
}

static inline bool slot_is_wanted(const Slot *slot) {
    return slot->users > 0 && slot->state != SLOT_ABSENT;
}

/* One that is crowded out can only get in once the claims change. */
static inline bool slot_needs_opening(const Slot *slot) {
    return slot_is_wanted(slot) && !slot_is_open(slot) && slot->state != SLOT_CROWDED;
}

/* Opens a slot that is closed; its state tells the outcome. */
void slot_open(Counter *counter, unsigned cpu, bool pinned);
/* Leaves it SLOT_IDLE. */
void slot_close(Counter *counter, unsigned cpu);
/* Reads an open slot, closes it if it is dead or off the PMU, and returns whether its state changed.
 * With `distrust_pmu`, a hardware event that merely stood still is cause to try the PMU itself. */
bool slot_examine(Counter *counter, unsigned cpu, bool distrust_pmu);
