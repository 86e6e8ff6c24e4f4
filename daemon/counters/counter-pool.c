#include "daemon/counters/counter-pool.h"

#include <string.h>
#include <sys/resource.h>

#include "daemon/counters/hardware.h"
#include "daemon/counters/health.h"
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
    bool has_pmu;
    Counter *table[COUNTER_POOL_SIZE];
    Counter *unplaced; /* a list of those that are not supported, and have no index */
    size_t next_well;  /* where in the online CPUs the next check goes on */
    size_t next_ailing;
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

int counter_pool_new(CounterSink *sink, CounterPool **ret, Error *error) {
    CLEANUP(counter_pool_freep) CounterPool *pool = calloc(1, sizeof(*pool));
    if (!pool)
        return error_no_memory(error);

    raise_descriptor_limit();
    CLEANUP(pmu_list_done) PmuList pmus = {0};
    int r = cpus_possible(&pool->possible, error);
    if (r >= 0)
        r = cpu_watch_new(&pool->watch, error);
    if (r >= 0)
        r = pmu_list_load(&pmus, error);
    if (r < 0)
        return r;

    pool->sink = sink;
    pool->has_pmu = pmus.n_core > 0;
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
    if (cpu_watch_update(pool->watch))
        visit_all(pool);
}

bool counter_pool_check(CounterPool *pool) {
    follow_hotplug(pool);

    /* What hits one CPU has mostly hit them all: a suspend, or a perf that starts or ends. */
    const bool found = visit_some(pool, HEALTH_AILING, &pool->next_ailing, CPUS_A_CHECK) ||
                       visit_some(pool, HEALTH_WELL, &pool->next_well, well_cpus_to_visit(pool));
    if (found)
        visit_all(pool);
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

/* "cycles (default, db), r08 (db)": the counters that stand in the way of `wanted`. */
static void describe_rivals(const CounterPool *pool, const Counter *wanted, bool hardware_only,
                            Buffer *text) {
    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++) {
        const Counter *counter = pool->table[i];
        CLEANUP(string_list_done) StringList holders = {0};
        if (!counter || counter == wanted || (hardware_only && !counter->event.on_core_pmu) ||
            counter_holders(counter, &holders) < 0)
            continue;

        buffer_printf(text, "%s%s (", text->length > 0 ? ", " : "", counter->event.name);
        for (size_t j = 0; j < holders.count; j++)
            buffer_printf(text, "%s%s", j > 0 ? ", " : "", holders.items[j]);
        buffer_add(text, ")");
    }
}

static int no_counter(const CounterPool *pool, const Counter *counter, const char *name, Error *error) {
    const bool pool_full = counter->index < 0;
    CLEANUP(buffer_done) Buffer rivals = {0};
    describe_rivals(pool, counter, !pool_full, &rivals);

    char cause[80] = "more events than hardware counters";
    if (pool_full)
        snprintf(cause, sizeof(cause), "more events than the %d counters that pmusys keeps at once",
                 COUNTER_POOL_SIZE);
    return error_set(error, EBUSY, "no-counter",
                     "cannot count %s: %s. Ask for fewer events, or end a profile. In use: %s", name, cause,
                     buffer_text(&rivals));
}

/* `name` is the caller's for the event; a shared counter may have another. */
static int open_on(CounterPool *pool, Counter *counter, unsigned cpu, const char *name, Error *error) {
    const Slot *slot = &counter->slots[cpu];

    /* A newcomer must not take the place of a counter that died unnoticed, nor hide that death. */
    pool->changed |= health_repair(pool->table, cpu);
    slot_open(counter, cpu);
    if (slot->state == SLOT_ABSENT)
        return 0;
    if (counter->index < 0)
        return no_counter(pool, counter, name, error);

    int r = slot->state == SLOT_FAILED ? -slot->errnum : 0;
    if (slot_is_taken(slot))
        r = health_explain_taken(pool->table, counter, cpu);
    if (r == -EBUSY)
        return no_counter(pool, counter, name, error);
    if (r == 0 || r == -ENODEV)
        return 0;
    return error_set(error, -r, r == -EACCES || r == -EPERM ? "not-permitted" : "no-resources",
                     "cannot count %s: %s", name, hardware_failure_reason(-r));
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
    counter->machine_has_pmu = pool->has_pmu;
    if (free_index >= 0)
        pool->table[free_index] = counter;
    return counter;
}

static void drop_users(CounterPool *pool, Counter *counter, const uint32_t *cpus, size_t n_cpus) {
    for (size_t i = 0; i < n_cpus; i++)
        if (--counter->slots[cpus[i]].users == 0)
            slot_close(counter, cpus[i]);
    if (counter->holders.count == 0)
        remove_counter(pool, counter);
}

static const IdList *cpus_or_all(const CounterPool *pool, const IdList *cpus) {
    return cpus && cpus->count > 0 ? cpus : &pool->possible;
}

/* For a new counter, once its CPUs have been tried. */
static int settle_place(CounterPool *pool, Counter *counter, Error *error) {
    if (counter_status(counter, NULL, NULL) != COUNTER_NOT_SUPPORTED)
        return counter->index >= 0 ? 0 : no_counter(pool, counter, counter->event.name, error);

    if (counter->index >= 0)
        pool->table[counter->index] = NULL;
    counter->index = -1;
    counter->next = pool->unplaced;
    pool->unplaced = counter;
    return 0;
}

int counter_pool_acquire(CounterPool *pool, const Event *event, const IdList *cpus, const char *holder,
                         Counter **ret, Error *error) {
    cpus = cpus_or_all(pool, cpus);
    int r = check_cpus(pool, cpus, error);
    if (r < 0)
        return r;

    follow_hotplug(pool);
    Counter *counter = find_or_add(pool, event);
    if (!counter)
        return error_no_memory(error);

    size_t n_done = 0;
    for (; n_done < cpus->count && r >= 0; n_done++) {
        const unsigned cpu = cpus->items[n_done];
        if (counter->slots[cpu].users == 0 && is_online(pool, cpu))
            r = open_on(pool, counter, cpu, event->name, error);
        counter->slots[cpu].users++;
    }
    if (r >= 0 && counter->holders.count == 0)
        r = settle_place(pool, counter, error);
    if (r >= 0 && string_list_add(&counter->holders, holder) < 0)
        r = error_no_memory(error);
    if (r < 0) {
        drop_users(pool, counter, cpus->items, n_done);
        return r;
    }

    *ret = counter;
    return 0;
}

void counter_pool_release(CounterPool *pool, Counter *counter, const IdList *cpus, const char *holder) {
    cpus = cpus_or_all(pool, cpus);
    counter_drop_holder(counter, holder);
    drop_users(pool, counter, cpus->items, cpus->count);
}
