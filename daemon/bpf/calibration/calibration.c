/* The bias is measured through the real probe, by a hidden profile whose only thread is the daemon's. That
 * thread has an epoch pointer of its own, so a new set of counters is calibrated before anyone else reads it.
 */

#include "daemon/bpf/calibration/calibration.h"

#include <math.h>
#include <sched.h>
#include <string.h>

#include "daemon/bpf/skeleton.h"

typedef struct CpuSet {
    cpu_set_t parts[CPUS_MAX / CPU_SETSIZE];
} CpuSet;

/* Masks of the pool's counters. */
typedef struct Counters {
    uint32_t open;
    uint32_t misses;
    uint32_t dependent;
    uint32_t silent;
} Counters;

static Counters survey(const CounterPool *pool) {
    Counters masks = {0};

    for (unsigned i = 0; i < COUNTERS_MAX; i++) {
        const Counter *counter = counter_pool_at(pool, i);
        if (!counter)
            continue;
        const Event *event = counter_event(counter);
        const bool is_clock = strcmp(event_unit(event), "ns") == 0;
        masks.open |= 1U << i;
        masks.misses |= (uint32_t)event_is_miss(event) << i;
        masks.dependent |= (uint32_t)(event->attr.type != PERF_TYPE_SOFTWARE || is_clock) << i;
        masks.silent |= (uint32_t)(counter_proof(counter) == PROOF_SILENT) << i;
    }
    return masks;
}

static uint32_t counting_on(const Calibration *calibration, unsigned cpu) {
    uint32_t mask = 0;
    for (unsigned i = 0; i < COUNTERS_MAX; i++) {
        const Counter *counter =
            calibration->counters >> i & 1 ? counter_pool_at(calibration->pool, i) : NULL;
        mask |= (uint32_t)(counter && counter_counts_on(counter, cpu)) << i;
    }
    return mask;
}

/* The index of the CPU's class, or `n_classes`. */
static unsigned class_of(const Calibration *calibration, unsigned cpu) {
    const unsigned kind = counter_pool_core_kind(calibration->pool, cpu);
    const uint32_t counting = counting_on(calibration, cpu);
    unsigned index = 0;

    while (index < calibration->n_classes && (calibration->classes[index].core_kind != kind ||
                                              calibration->classes[index].counting != counting))
        index++;
    return index;
}

/* For a CPU with no class of its own. The probe then keeps only what does not depend on the other counters.
 */
static unsigned nearest_class(const Calibration *calibration, unsigned cpu) {
    const uint32_t counting = counting_on(calibration, cpu);
    unsigned best = 0;
    int most = -1;

    for (unsigned i = 0; i < calibration->n_classes; i++) {
        const CpuClass *class = &calibration->classes[i];
        const bool is_alike = class->core_kind == counter_pool_core_kind(calibration->pool, cpu);
        const int likeness = (is_alike ? SOURCES_MAX : 0) + __builtin_popcount(class->known & counting);
        if (likeness > most) {
            best = i;
            most = likeness;
        }
    }
    return best;
}

static bool move_to(unsigned cpu) {
    CpuSet only = {0};
    CPU_SET_S(cpu, sizeof(only), only.parts);
    return sched_setaffinity(0, sizeof(only), only.parts) == 0;
}

static bool is_whole(const CpuClass *class) {
    return !((class->counting | TIME_SOURCES) & ~class->known);
}

/* On that CPU, whose class is added if it is new. */
static int measure_on(Calibration *calibration, unsigned cpu, Depth depth, Error *error) {
    const unsigned index = class_of(calibration, cpu);
    CpuClass *class = &calibration->classes[index];

    if (index == calibration->n_classes)
        *class = (CpuClass){.core_kind = counter_pool_core_kind(calibration->pool, cpu),
                            .counting = counting_on(calibration, cpu)};
    int r = 0;
    if (depth < DEPTH_SWITCH || !is_whole(class)) {
        class->traps = depth < DEPTH_SWITCH ? class->traps : 0;
        r = class_measure(class, calibration->probe, calibration->pool, depth, error);
    }
    if (r == 0 && depth == DEPTH_SWITCH)
        r = class_measure_traps(class, calibration->probe, calibration->traps, error);
    calibration->n_classes += r == 0 && index == calibration->n_classes;
    return r;
}

/* In full depth, a class that is new or lacks a counter's bias; otherwise one that is there. */
static bool is_due(const Calibration *calibration, unsigned index, Depth depth) {
    if (index == calibration->n_classes)
        return depth == DEPTH_SWITCH && index < CPU_CLASSES;
    const CpuClass *class = &calibration->classes[index];
    return depth < DEPTH_SWITCH || !is_whole(class) || (calibration->traps & ~class->traps);
}

/* Visits one CPU of each class that is due: the present one, or else one of the daemon's own if it can. A CPU
 * with no counter may be one that nothing should disturb, so it is never visited. */
static int measure(Calibration *calibration, Depth depth, Error *error) {
    const unsigned limit = probe_cpu_limit(calibration->probe);
    const unsigned here = (unsigned)MAX(sched_getcpu(), 0);
    CpuSet allowed = {0};
    uint32_t done = 0;
    int r = 0;

    const bool may_move = sched_getaffinity(0, sizeof(allowed), allowed.parts) == 0;
    for (unsigned step = 0, cpu = here; may_move && r == 0 && step < 2 * limit;
         step++, cpu = cpu + 1 < limit ? cpu + 1 : 0) {
        const unsigned index = class_of(calibration, cpu);
        if (CPU_ISSET_S(cpu, sizeof(allowed), allowed.parts) == (step < limit) && !(done >> index & 1) &&
            is_due(calibration, index, depth) && counting_on(calibration, cpu) != 0 && move_to(cpu)) {
            done |= 1U << index;
            r = measure_on(calibration, cpu, depth, error);
        }
    }
    if (r == 0 && done == 0 && class_of(calibration, here) < CPU_CLASSES &&
        (depth < DEPTH_SWITCH || calibration->n_classes == 0 ||
         (class_of(calibration, here) < calibration->n_classes &&
          is_due(calibration, class_of(calibration, here), depth))))
        r = measure_on(calibration, here,
                       class_of(calibration, here) < calibration->n_classes ? depth : DEPTH_SWITCH, error);
    if (may_move)
        sched_setaffinity(0, sizeof(allowed), allowed.parts);
    return r;
}

static void write_epoch(Calibration *calibration, unsigned epoch) {
    const uint32_t silent = survey(calibration->pool).silent;

    for (unsigned i = 0; i < calibration->n_classes; i++) {
        calibration->classes[i].is_used = false;
        class_write(&calibration->classes[i], silent, &calibration->probe->config->epochs[epoch].classes[i]);
    }
    for (unsigned cpu = 0; cpu < probe_cpu_limit(calibration->probe); cpu++) {
        const unsigned own = class_of(calibration, cpu);
        const unsigned index = own < calibration->n_classes ? own : nearest_class(calibration, cpu);
        calibration->classes[index].is_used = true;
        __atomic_store_n(&probe_cpu_tail(calibration->probe, cpu)->classes[epoch], index, __ATOMIC_RELEASE);
    }
}

int calibration_start_epoch(Calibration *calibration, Error *error) {
    ProbeConfig *config = calibration->probe->config;
    const Counters masks = survey(calibration->pool);
    const unsigned epoch = config->epoch ^ 1;
    Calibration next = {.probe = calibration->probe,
                        .pool = calibration->pool,
                        .cost = calibration->cost,
                        .traps = calibration->traps,
                        .counters = masks.open};

    /* The daemon's own calls go on being measured meanwhile, for the profiles that take them in. */
    config->epochs[epoch] = config->epochs[config->epoch];
    config->epochs[epoch].dependent = masks.dependent;
    for (unsigned cpu = 0; cpu < probe_cpu_limit(calibration->probe); cpu++) {
        CpuTail *tail = probe_cpu_tail(calibration->probe, cpu);
        tail->classes[epoch] = tail->classes[config->epoch];
    }
    config->epoch_counters[epoch] = (uint16_t)masks.open;
    config->epoch_misses[epoch] = (uint16_t)masks.misses;
    config->calibration_epoch = epoch;
    skeleton_publish(calibration->probe);

    const int r = measure(&next, DEPTH_SWITCH, error);
    if (r == 0) {
        *calibration = next;
        write_epoch(calibration, epoch);
        __atomic_store_n(&config->epoch, epoch, __ATOMIC_RELEASE);
    } else
        config->calibration_epoch = config->epoch;
    skeleton_publish(calibration->probe);
    return r;
}

static bool is_full_of_stale_classes(const Calibration *calibration) {
    bool any_stale = false;

    for (unsigned i = 0; i < calibration->n_classes; i++)
        any_stale |= !calibration->classes[i].is_used;
    return any_stale && calibration->n_classes == CPU_CLASSES;
}

int calibration_follow(Calibration *calibration, Error *error) {
    if (calibration->n_classes == 0 || calibration->counters != survey(calibration->pool).open ||
        is_full_of_stale_classes(calibration))
        return calibration_start_epoch(calibration, error);

    const int r = measure(calibration, DEPTH_SWITCH, error);
    write_epoch(calibration, calibration->probe->config->epoch);
    return r;
}

int calibration_renew(Calibration *calibration, bool cold_too, Error *error) {
    const int r = measure(calibration, cold_too ? DEPTH_COLD : DEPTH_WARM, error);
    write_epoch(calibration, calibration->probe->config->epoch);
    return r;
}

/* One that is in use comes first, but a report also covers the time when a counter last ran. */
static const CpuClass *class_with(const Calibration *calibration, unsigned source) {
    const CpuClass *found = NULL;

    for (const CpuClass *class = calibration->classes; class < calibration->classes + calibration->n_classes;
         class ++)
        if (class->known >> source & 1 && (!found || (class->is_used && !found->is_used)))
            found = class;
    return found;
}

static const Bias *bias_of(const Calibration *calibration, unsigned source) {
    static const Bias unknown = {.warm = NAN, .switch_bias = NAN, .whole = {NAN, NAN}};
    const CpuClass *class = class_with(calibration, source);
    return class ? &class->biases[source] : &unknown;
}

double calibration_bias(const Calibration *calibration, unsigned source) {
    return bias_of(calibration, source)->warm;
}

double calibration_cold_gap(const Calibration *calibration, unsigned source) {
    return bias_of(calibration, source)->cold_gap;
}

double calibration_bias_cold(const Calibration *calibration, unsigned source) {
    return calibration_bias(calibration, source) + calibration_cold_gap(calibration, source);
}

double calibration_bias_switch(const Calibration *calibration, unsigned source) {
    const Bias *bias = bias_of(calibration, source);
    return bias->switch_bias * bias_drift(bias);
}

WholeCost calibration_whole(const Calibration *calibration, unsigned source) {
    const Bias *bias = bias_of(calibration, source);
    return (WholeCost){bias->whole.counted * bias_drift(bias), bias->whole.reading * bias_drift(bias)};
}

double calibration_reading_ns(const Calibration *calibration) {
    const CpuClass *class = class_with(calibration, SOURCE_CPU_TIME);
    return class ? MAX(class->call_ns - calibration->cost.empty, 0) : 0;
}

double calibration_trap_ns(const Calibration *calibration, TrapKind kind) {
    const double *charges = bias_of(calibration, SOURCE_CPU_TIME)->traps.charges;
    return charges[kind] + (USER_TRAPS >> kind & 1 ? charges[CHARGE_PASS] / 2 : 0);
}
