#include "daemon/counters/counter-pool.h"

#include <string.h>
#include <sys/resource.h>
#include <utlist.h>

#include "daemon/counters/hardware.h"
#include "daemon/counters/health.h"
#include "daemon/counters/placement.h"
#include "daemon/counters/refusal.h"
#include "lib/events/cpus.h"
#include "lib/events/pmu.h"

/* Each read waits for another CPU to wake, so a check visits this many that are well and as many that are
 * not, in turn, however large the machine. Nothing false is counted meanwhile: the probe's reads fail. */
#define CPUS_A_CHECK 8
/* After a hint of hotplug, every CPU is visited within this many checks. */
#define HURRIED_CHECKS 3

struct CounterPool {
    CounterSink *sink;
    IdList possible;
    CpuWatch *watch;
    PmuList pmus;
    uint8_t *core_kinds; /* by CPU number */
    uint64_t claims;     /* so far */
    Counter *table[COUNTER_POOL_SIZE];
    Counter *unplaced; /* a list of those that are not supported, and have no index */
    size_t next_well;  /* where in the online CPUs the next check goes on */
    size_t next_ailing;
    size_t next_spare;
    unsigned hurried_checks; /* still to come */
    bool changed;            /* since the last check */
};

/* 16 counters on 64 CPUs already pass the usual soft limit. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* A PMU may list only those of its CPUs that are online. */
static void find_core_kinds(CounterPool *pool) {
    for (size_t kind = 0; pool->pmus.n_core > 1 && kind < pool->pmus.count; kind++)
        for (unsigned cpu = 0; pool->pmus.items[kind].core && cpu < cpus_limit(&pool->possible); cpu++)
            if (pmu_covers_cpu(pool->pmus.items[kind].name, cpu))
                pool->core_kinds[cpu] = (uint8_t)kind;
}

unsigned counter_pool_core_kind(const CounterPool *pool, unsigned cpu) {
    return pool->core_kinds[cpu];
}

int counter_pool_new(CounterSink *sink, CounterPool **ret, Error *error) {
    CLEANUP(counter_pool_freep) CounterPool *pool = calloc(1, sizeof(*pool));
    if (!pool)
        return error_no_memory(error);

    raise_descriptor_limit();
    int r = cpus_possible(&pool->possible, error);
    if (r >= 0)
        r = cpu_watch_new(&pool->watch, error);
    if (r >= 0)
        r = pmu_list_load(&pool->pmus, error);
    if (r < 0)
        return r;

    pool->sink = sink;
    pool->core_kinds = calloc(cpus_limit(&pool->possible), sizeof(uint8_t));
    if (!pool->core_kinds)
        return error_no_memory(error);
    find_core_kinds(pool);
    *ret = TAKE_PTR(pool);
    return 0;
}

static void remove_counter(CounterPool *pool, Counter *counter) {
    if (counter->index >= 0)
        pool->table[counter->index] = NULL;
    for (Counter **link = &pool->unplaced; *link; link = &(*link)->next)
        if (*link == counter) {
            *link = counter->next;
            break;
        }
    counter_free(counter);
}

void counter_pool_free(CounterPool *pool) {
    if (!pool)
        return;

    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (pool->table[i])
            counter_free(pool->table[i]);
    for (Counter *counter = pool->unplaced, *next = NULL; counter; counter = next) {
        next = counter->next;
        counter_free(counter);
    }
    cpu_watch_free(pool->watch);
    id_list_done(&pool->possible);
    pmu_list_done(&pool->pmus);
    free(pool->core_kinds);
    free(pool);
}

Counter *counter_pool_at(const CounterPool *pool, unsigned index) {
    return index < COUNTER_POOL_SIZE ? pool->table[index] : NULL;
}

static bool is_online(const CounterPool *pool, unsigned cpu) {
    return id_list_contains(cpu_watch_online(pool->watch), cpu);
}

static void visit_all(CounterPool *pool) {
    for (size_t i = 0; i < pool->possible.count; i++) {
        const unsigned cpu = pool->possible.items[i];
        pool->changed |=
            is_online(pool, cpu) ? health_check(pool->table, cpu) : health_take_offline(pool->table, cpu);
    }
}

/* Returns whether it found a change. */
static bool visit_some(CounterPool *pool, Health health, size_t *next, size_t limit) {
    const IdList *online = cpu_watch_online(pool->watch);
    bool changed = false;
    for (size_t i = 0; i < online->count && limit > 0; i++) {
        const unsigned cpu = online->items[(*next)++ % online->count];
        if (cpu < cpus_limit(&pool->possible) && health_of(pool->table, cpu) == health) {
            changed |= health_check(pool->table, cpu);
            limit--;
        }
    }
    return changed;
}

static size_t well_cpus_to_visit(CounterPool *pool) {
    const size_t n_online = cpu_watch_online(pool->watch)->count;
    if (n_online > CPUS_A_CHECK && cpu_watch_may_have_bounced(pool->watch))
        pool->hurried_checks = HURRIED_CHECKS;
    if (pool->hurried_checks == 0)
        return CPUS_A_CHECK;

    pool->hurried_checks--;
    return MAX(CPUS_A_CHECK, n_online / HURRIED_CHECKS + 1);
}

static void follow_hotplug(CounterPool *pool) {
    if (cpu_watch_update(pool->watch)) {
        find_core_kinds(pool);
        visit_all(pool);
    }
}

/* The trial takes several interrupts, so it goes to one CPU a check. Returns whether it found a change. */
static bool visit_for_spare(CounterPool *pool) {
    const IdList *online = cpu_watch_online(pool->watch);
    for (size_t i = 0; i < online->count; i++) {
        const unsigned cpu = online->items[pool->next_spare++ % online->count];
        if (cpu < cpus_limit(&pool->possible) && health_of(pool->table, cpu) == HEALTH_WELL)
            return placement_lost_spare(pool->table, cpu) && health_repair(pool->table, cpu);
    }
    return false;
}

/* A check alone would not find a spare that is gone. */
static void repair_all(CounterPool *pool) {
    const IdList *online = cpu_watch_online(pool->watch);
    for (size_t i = 0; i < online->count; i++)
        if (online->items[i] < cpus_limit(&pool->possible))
            health_repair(pool->table, online->items[i]);
}

bool counter_pool_check(CounterPool *pool) {
    follow_hotplug(pool);

    /* What hits one CPU has mostly hit them all: a suspend, or a perf that starts or ends. */
    const bool found = visit_some(pool, HEALTH_AILING, &pool->next_ailing, CPUS_A_CHECK) ||
                       visit_some(pool, HEALTH_WELL, &pool->next_well, well_cpus_to_visit(pool)) ||
                       visit_for_spare(pool);
    if (found)
        repair_all(pool);
    pool->changed |= found;

    const bool changed = pool->changed;
    pool->changed = false;
    return changed;
}

static int check_cpus(const CounterPool *pool, const IdList *cpus, Error *error) {
    for (size_t i = 0; i < cpus->count; i++)
        if (!id_list_contains(&pool->possible, cpus->items[i])) {
            CLEANUP(buffer_done) Buffer possible = {0};
            cpus_format(&pool->possible, &possible);
            return error_set(error, ENODEV, "no-such-cpu", "there is no CPU %u; this machine has %s",
                             cpus->items[i], buffer_text(&possible));
        }
    return 0;
}

/* Gives a counter of this encoding: one to share, or a new one, which has no index if the table is full. */
static Counter *find_or_add(CounterPool *pool, const Event *event) {
    int free_index = -1;
    for (int i = COUNTER_POOL_SIZE - 1; i >= 0; i--) {
        if (!pool->table[i])
            free_index = i;
        else if (event_same_encoding(&pool->table[i]->event, event))
            return pool->table[i];
    }

    Counter *counter = counter_new(event, cpus_limit(&pool->possible));
    if (!counter)
        return NULL;
    counter->index = free_index;
    counter->sink = pool->sink;
    counter->machine_has_pmu = pool->pmus.n_core > 0;
    if (free_index >= 0)
        pool->table[free_index] = counter;
    return counter;
}

static const IdList *cpus_of(const CounterPool *pool, const Claim *claim) {
    return claim->cpus->count > 0 ? claim->cpus : &pool->possible;
}

/* A newcomer must not hide the death of a counter that no check has seen yet. */
static void rearrange(CounterPool *pool, unsigned cpu) {
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (pool->table[i] && counter_counts_on(pool->table[i], cpu))
            pool->changed |= slot_examine(pool->table[i], cpu, false);
    placement_forget(pool->table, cpu);
    placement_arrange(pool->table, cpu);
}

/* The claim has been counted on the first `n_cpus` of its CPUs. */
static void drop_claim(CounterPool *pool, Claim *claim, size_t n_cpus) {
    const IdList *cpus = cpus_of(pool, claim);
    Counter *counter = TAKE_PTR(claim->counter);
    const bool makes_room = counter->event.on_core_pmu && counter->index >= 0;

    LL_DELETE(counter->claims, claim);
    for (size_t i = 0; i < n_cpus; i++)
        if (--counter->slots[cpus->items[i]].users == 0)
            slot_close(counter, cpus->items[i]);
    if (!counter->claims)
        remove_counter(pool, counter);
    for (size_t i = 0; makes_room && i < n_cpus; i++)
        if (is_online(pool, cpus->items[i]))
            rearrange(pool, cpus->items[i]);
}

/* The slot has the claim as a user. A counter with no index is only tried, to see whether it is absent. */
static int open_on(CounterPool *pool, const Claim *claim, unsigned cpu, const char *name, Error *error) {
    Counter *counter = claim->counter;
    const Slot *slot = &counter->slots[cpu];

    if (slot_is_open(slot) || slot->state == SLOT_ABSENT)
        return 0;
    if (counter->index < 0) {
        slot_open(counter, cpu, false);
        return slot->state == SLOT_ABSENT ? 0 : refuse_claim(pool->table, claim, name, SHORTAGE_POOL, error);
    }
    if (!claim->is_optional && !placement_admits(pool->table, counter, claim->rank, cpu))
        return refuse_claim(pool->table, claim, name, SHORTAGE_HARDWARE, error);

    rearrange(pool, cpu);
    if (slot->state != SLOT_FAILED || slot->errnum == ENODEV)
        return 0;
    return error_set(error, slot->errnum,
                     slot->errnum == EACCES || slot->errnum == EPERM ? "not-permitted" : "no-resources",
                     "cannot count %s: %s", name, hardware_failure_reason(slot->errnum));
}

static unsigned held_by_members_alone(const CounterPool *pool) {
    unsigned count = 0;

    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        const Claim *claim = pool->table[i] ? pool->table[i]->claims : NULL;
        while (claim && claim->rank == RANK_MEMBER)
            claim = claim->next;
        count += pool->table[i] && !claim;
    }
    return count;
}

/* For a new counter, once its CPUs have been tried. */
static int settle_place(CounterPool *pool, const Claim *claim, Error *error) {
    Counter *counter = claim->counter;

    if (counter_status(counter, NULL, NULL) == COUNTER_NOT_SUPPORTED) {
        if (counter->index >= 0)
            pool->table[counter->index] = NULL;
        counter->index = -1;
        counter->next = pool->unplaced;
        pool->unplaced = counter;
        return 0;
    }
    if (counter->index < 0)
        return refuse_claim(pool->table, claim, counter->event.name, SHORTAGE_POOL, error);
    if (claim->rank == RANK_MEMBER && held_by_members_alone(pool) > COUNTERS_FOR_MEMBERS)
        return refuse_claim(pool->table, claim, counter->event.name, SHORTAGE_MEMBERS, error);
    return 0;
}

int counter_pool_acquire(CounterPool *pool, const Event *event, Claim *claim, Error *error) {
    const IdList *cpus = cpus_of(pool, claim);
    int r = check_cpus(pool, cpus, error);
    if (r < 0)
        return r;

    follow_hotplug(pool);
    Counter *counter = claim->counter = find_or_add(pool, event);
    if (!counter)
        return error_no_memory(error);
    claim->serial = pool->claims++;
    LL_APPEND(counter->claims, claim);

    size_t n_done = 0;
    for (; n_done < cpus->count && r >= 0; n_done++) {
        const unsigned cpu = cpus->items[n_done];
        counter->slots[cpu].users++;
        if (is_online(pool, cpu))
            r = open_on(pool, claim, cpu, event->name, error);
    }
    if (r >= 0 && counter->claims == claim)
        r = settle_place(pool, claim, error);
    if (r < 0)
        drop_claim(pool, claim, n_done);
    return r;
}

void counter_pool_release(CounterPool *pool, Claim *claim) {
    drop_claim(pool, claim, cpus_of(pool, claim)->count);
}
