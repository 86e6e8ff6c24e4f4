/* The kernel fills a PMU with the CPU's pinned events, the task's pinned ones, the CPU's flexible ones and
 * the task's flexible ones, each oldest first. Being flexible, pmusys's counters give way to the first two.
 * They give way to the last by leaving a general counter free: the spare. */

#include "daemon/counters/placement.h"

#include "daemon/counters/hardware.h"
#include "lib/events/machine.h"

/* A counter, with what its claims on this CPU add up to. */
typedef struct Standing {
    Counter *counter;
    Slot *slot;
    Rank rank;
    uint64_t serial;
    bool may_pin;
} Standing;

/* The best claim comes first. */
typedef struct Queue {
    unsigned cpu;
    size_t count;
    Standing items[COUNTER_POOL_SIZE];
} Queue;

static int compare_standings(const void *a, const void *b) {
    const Standing *first = a;
    const Standing *second = b;
    return first->rank != second->rank ? ORDER(second->rank, first->rank)
                                       : ORDER(first->serial, second->serial);
}

static Standing standing_of(Counter *counter, unsigned cpu) {
    Standing standing = {.counter = counter, .slot = &counter->slots[cpu], .serial = UINT64_MAX};

    for (const Claim *claim = counter->claims; claim; claim = claim->next) {
        if (claim->cpus->count > 0 && !id_list_contains(claim->cpus, cpu))
            continue;
        standing.may_pin |= claim->may_pin;
        if (claim->rank > standing.rank ||
            (claim->rank == standing.rank && claim->serial < standing.serial)) {
            standing.rank = claim->rank;
            standing.serial = claim->serial;
        }
    }
    return standing;
}

static Queue queue_of(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    Queue queue = {.cpu = cpu};

    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counters[i] && counters[i]->event.on_core_pmu && slot_is_wanted(&counters[i]->slots[cpu]))
            queue.items[queue.count++] = standing_of(counters[i], cpu);
    qsort(queue.items, queue.count, sizeof(Standing), compare_standings);
    return queue;
}

/* Whether an empty PMU could hold the counter with the first of the queue, and `extra` unless it is NULL.
 * Where that cannot be found out, opening the counter will tell why. */
static bool fits(const Queue *queue, size_t ahead, const Counter *counter, bool with_spare,
                 const Event *extra) {
    const Event *events[COUNTER_POOL_SIZE + 2] = {&counter->event};
    size_t count = 1;

    for (const Standing *other = queue->items; other < queue->items + ahead; other++)
        if (other->counter != counter && (slot_is_open(other->slot) || slot_is_taken(other->slot)))
            events[count++] = &other->counter->event;
    if (extra)
        events[count++] = extra;
    return (count == 1 && !with_spare) || hardware_fits(events, count, with_spare, (int)queue->cpu) != 0;
}

bool placement_admits(Counter *const counters[static COUNTER_POOL_SIZE], const Counter *counter, Rank rank,
                      unsigned cpu) {
    const Queue queue = queue_of(counters, cpu);
    size_t ahead = 0;

    while (ahead < queue.count && queue.items[ahead].rank >= rank)
        ahead++;
    return !counter->event.on_core_pmu || slot_is_open(&counter->slots[cpu]) ||
           fits(&queue, ahead, counter, rank < RANK_ROOT, NULL);
}

/* A counter that runs where no general one was free has a fixed one, and so takes nothing from anybody. */
static void try_place(const Queue *queue, size_t place) {
    const Standing *own = &queue->items[place];
    const int cpu = (int)queue->cpu;

    if (!fits(queue, place, own->counter, false, NULL)) {
        own->slot->state = SLOT_CROWDED;
        return;
    }
    const bool leaves_spare = own->rank < RANK_ROOT && hardware_has_spare(cpu);
    slot_open(own->counter, queue->cpu, false);
    own->slot->leaves_spare = leaves_spare;
    if (leaves_spare && slot_is_open(own->slot) && !hardware_has_spare(cpu)) {
        slot_close(own->counter, queue->cpu);
        own->slot->state = fits(queue, place, own->counter, true, NULL) ? SLOT_TAKEN : SLOT_CROWDED;
    }
    if (own->slot->state == SLOT_TAKEN && machine_has_nmi_watchdog() &&
        !fits(queue, place, own->counter, leaves_spare, &hardware_cycles))
        own->slot->state = SLOT_WATCHDOG;
}

/* Returns whether any was open. */
static bool close_from(const Queue *queue, size_t place) {
    bool any = false;

    for (const Standing *own = queue->items + place; own < queue->items + queue->count; own++)
        if (slot_is_open(own->slot)) {
            slot_close(own->counter, queue->cpu);
            any = true;
        }
    return any;
}

/* Once one is pinned, the others of its run would be multiplexed, so they are pinned too. */
static void pin_through(const Queue *queue, size_t last) {
    slot_open(queue->items[last].counter, queue->cpu, true);
    for (const Standing *own = queue->items;
         slot_is_open(queue->items[last].slot) && own < queue->items + last; own++)
        if (own->may_pin && slot_is_open(own->slot) && !own->slot->is_pinned) {
            slot_close(own->counter, queue->cpu);
            slot_open(own->counter, queue->cpu, true);
        }
}

/* Only its first try closes those behind it. If that did not help, it will not a second later. */
static void place_one(const Queue *queue, size_t place) {
    const Standing *own = &queue->items[place];
    const bool is_first_try = own->slot->state == SLOT_IDLE;

    try_place(queue, place);
    if (!slot_is_open(own->slot) && slot_is_wanted(own->slot) && is_first_try && close_from(queue, place + 1))
        try_place(queue, place);
    if (own->may_pin && own->slot->state == SLOT_TAKEN)
        pin_through(queue, place);
}

static bool lost_spare(const Queue *queue) {
    for (const Standing *own = queue->items; own < queue->items + queue->count; own++)
        if (own->rank < RANK_ROOT && own->slot->leaves_spare && slot_is_open(own->slot))
            return !hardware_has_spare((int)queue->cpu);
    return false;
}

bool placement_lost_spare(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    const Queue queue = queue_of(counters, cpu);
    return lost_spare(&queue);
}

void placement_arrange(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    const Queue queue = queue_of(counters, cpu);

    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counters[i] && !counters[i]->event.on_core_pmu && slot_needs_opening(&counters[i]->slots[cpu]))
            slot_open(counters[i], cpu, true); /* it takes nothing from anybody */

    for (size_t place = 0; place < queue.count; place++) {
        const Standing *own = &queue.items[place];
        const bool is_first_below_root = own->rank < RANK_ROOT && (place == 0 || own[-1].rank == RANK_ROOT);

        if (is_first_below_root && lost_spare(&queue))
            close_from(&queue, place);
        if (slot_needs_opening(own->slot))
            place_one(&queue, place);
    }
}

void placement_forget(Counter *const counters[static COUNTER_POOL_SIZE], unsigned cpu) {
    const Queue queue = queue_of(counters, cpu);

    for (const Standing *own = queue.items; own < queue.items + queue.count; own++) {
        const bool kept_pin = own->slot->is_pinned && !own->may_pin;
        /* One that was opened for root may have taken the spare. */
        own->slot->leaves_spare |= own->rank < RANK_ROOT;
        if (kept_pin || !slot_is_open(own->slot))
            slot_close(own->counter, cpu);
    }
}
