/* The bias is measured through the real probe, by a hidden profile whose only thread is the daemon's. That
 * thread has an epoch pointer of its own, so a new set of counters is calibrated before anyone else reads it.
 */

#include "daemon/bpf/calibration.h"

#include <math.h>
#include <sched.h>
#include <string.h>

#include "daemon/bpf/skeleton.h"

typedef enum Depth {
    DEPTH_WARM,
    DEPTH_COLD,
    DEPTH_SWITCH,
} Depth;

typedef struct CpuSet {
    cpu_set_t parts[CPUS_MAX / CPU_SETSIZE];
} CpuSet;

static uint32_t open_counters(const CounterPool *pool) {
    uint32_t mask = 0;
    for (unsigned i = 0; i < COUNTERS_MAX; i++)
        mask |= (uint32_t)(counter_pool_at(pool, i) != NULL) << i;
    return mask;
}

static uint32_t counting_on(const CounterPool *pool, uint32_t counters, unsigned cpu) {
    uint32_t mask = 0;
    for (unsigned i = 0; i < COUNTERS_MAX; i++) {
        const Counter *counter = counters >> i & 1 ? counter_pool_at(pool, i) : NULL;
        mask |= (uint32_t)(counter && counter_counts_on(counter, cpu)) << i;
    }
    return mask;
}

static void note_warm(Bias *bias, double mean) {
    double sorted[CALIBRATION_MEMORY];

    bias->recent[bias->n_recent++ % CALIBRATION_MEMORY] = mean;
    memcpy(sorted, bias->recent, sizeof(sorted));
    bias->warm = median(sorted, MIN(bias->n_recent, CALIBRATION_MEMORY));
}

/* Measures `sources` on the present CPU. */
static int measure_here(Calibration *calibration, uint32_t sources, Depth depth, Error *error) {
    Trial warm = {0};
    Trial cold = {0};
    Trial signalled = {0};
    Trial switched = {0};

    int r = trial_run(calibration->probe, TRIAL_WARM, &warm, error);
    if (r == 0 && depth >= DEPTH_COLD)
        r = trial_run(calibration->probe, TRIAL_COLD, &cold, error);
    if (r == 0 && depth >= DEPTH_SWITCH)
        r = trial_run(calibration->probe, TRIAL_SIGNAL, &signalled, error);
    if (r == 0 && depth >= DEPTH_SWITCH)
        r = trial_run(calibration->probe, TRIAL_SWITCHED, &switched, error);
    if (r < 0)
        return r;

    WholeCost whole[SOURCES_MAX] = {0};
    if (depth >= DEPTH_SWITCH)
        trial_whole_call(calibration->probe, calibration->pool, whole);

    if (sources & TIME_SOURCES)
        calibration->reading_ns = MAX(warm.call_ns - calibration->cost.empty, 0);
    for (unsigned source = 0; source < SOURCES_MAX; source++) {
        Bias *bias = &calibration->biases[source];
        if (!((sources & warm.valid) >> source & 1))
            continue;
        note_warm(bias, warm.means[source]);
        bias->rare = MAX(warm.means[source] - warm.typical[source], 0);
        if (cold.valid >> source & 1)
            bias->cold_gap = MAX(cold.typical[source] - warm.typical[source], 0);
        if ((cold.valid & signalled.valid & switched.valid) >> source & 1) {
            bias->switch_bias = MAX(switched.means[source] - signalled.means[source], 0);
            bias->whole = whole[source];
            bias->warm_at_switch = bias->warm;
            calibration->known |= 1U << source;
        }
    }
    return 0;
}

static bool move_to(unsigned cpu) {
    CpuSet only = {0};
    CPU_SET_S(cpu, sizeof(only), only.parts);
    return sched_setaffinity(0, sizeof(only), only.parts) == 0;
}

/* The CPU on which most of the counters count, the present one if it is as good; -1 if none does anywhere. */
static int best_cpu(const Calibration *calibration, uint32_t counters, const CpuSet *tried) {
    const unsigned limit = probe_cpu_limit(calibration->probe);
    const unsigned here = (unsigned)MAX(sched_getcpu(), 0);
    int best = -1;
    int most = 0;

    for (unsigned i = 0; i < limit && most < __builtin_popcount(counters); i++) {
        const unsigned cpu = (here + i) % limit;
        const int count = __builtin_popcount(counting_on(calibration->pool, counters, cpu));
        if (count > most && !CPU_ISSET_S(cpu, sizeof(*tried), tried->parts)) {
            best = (int)cpu;
            most = count;
        }
    }
    return best;
}

/* Visits as few CPUs as it takes to see each counter count. */
static int measure(Calibration *calibration, uint32_t counters, Depth depth, Error *error) {
    CpuSet allowed = {0};
    CpuSet tried = {0};
    uint32_t times = TIME_SOURCES;
    int r = 0;

    const bool may_move = sched_getaffinity(0, sizeof(allowed), allowed.parts) == 0;
    for (int cpu; may_move && r == 0 && (cpu = best_cpu(calibration, counters, &tried)) >= 0;) {
        CPU_SET_S((unsigned)cpu, sizeof(tried), tried.parts);
        if (!move_to((unsigned)cpu))
            continue;
        const uint32_t here = counting_on(calibration->pool, counters, (unsigned)cpu);
        r = measure_here(calibration, here | times, depth, error);
        counters &= ~here;
        times = 0;
    }
    if (may_move)
        sched_setaffinity(0, sizeof(allowed), allowed.parts);
    return r == 0 && times ? measure_here(calibration, counters | times, depth, error) : r;
}

static void write_epoch(const Calibration *calibration, Epoch *epoch) {
    const double scale = 1 << BIAS_SHIFT;
    BiasTable *biases = &epoch->biases[BIAS_SYSCALL];

    for (unsigned source = 0; source < SOURCES_MAX; source++)
        if (calibration->known >> source & 1) {
            biases->window[source] = (__u64)llround(calibration_bias(calibration, source) * scale);
            biases->rare[source] =
                (__u64)llround(MIN(calibration->biases[source].rare, calibration_bias(calibration, source)));
            biases->each_switch[source] =
                (__u64)llround(calibration_bias_switch(calibration, source) * scale);
        }
    epoch->calibrated = calibration->known;
}

int calibration_start_epoch(Calibration *calibration, Error *error) {
    ProbeConfig *config = calibration->probe->config;
    Calibration next = {.probe = calibration->probe,
                        .pool = calibration->pool,
                        .cost = calibration->cost,
                        .counters = open_counters(calibration->pool)};

    /* The daemon's own calls go on being measured meanwhile, for the profiles that take them in. */
    config->calibration_epoch = config->epoch ^ 1;
    Epoch *epoch = &config->epochs[config->calibration_epoch];
    *epoch = config->epochs[config->epoch];
    epoch->counters = next.counters;
    epoch->calibrated &= next.counters | TIME_SOURCES;
    skeleton_publish(calibration->probe);

    const int r = measure(&next, next.counters, DEPTH_SWITCH, error);
    if (r == 0) {
        *calibration = next;
        write_epoch(calibration, epoch);
        __atomic_store_n(&config->epoch, config->calibration_epoch, __ATOMIC_RELEASE);
    } else
        config->calibration_epoch = config->epoch;
    skeleton_publish(calibration->probe);
    return r;
}

bool calibration_is_current(const Calibration *calibration) {
    const CpuSet none = {0};
    return calibration->known != 0 && calibration->counters == open_counters(calibration->pool) &&
           best_cpu(calibration, calibration->counters & ~calibration->known, &none) < 0;
}

int calibration_renew(Calibration *calibration, bool cold_too, Error *error) {
    ProbeConfig *config = calibration->probe->config;

    const int r = measure(calibration, calibration->counters & calibration->known,
                          cold_too ? DEPTH_COLD : DEPTH_WARM, error);
    write_epoch(calibration, &config->epochs[config->epoch]);
    return r;
}

double calibration_bias(const Calibration *calibration, unsigned source) {
    return calibration->known >> source & 1 ? calibration->biases[source].warm : NAN;
}

double calibration_bias_cold(const Calibration *calibration, unsigned source) {
    return calibration_bias(calibration, source) + calibration->biases[source].cold_gap;
}

static double drift_of(const Calibration *calibration, unsigned source) {
    const Bias *bias = &calibration->biases[source];

    if (!(calibration->known >> source & 1))
        return NAN;
    /* Below one count a window, the ratio would be all noise. */
    return bias->warm_at_switch >= 1 ? bias->warm / bias->warm_at_switch : 1;
}

double calibration_bias_switch(const Calibration *calibration, unsigned source) {
    return calibration->biases[source].switch_bias * drift_of(calibration, source);
}

WholeCost calibration_whole(const Calibration *calibration, unsigned source) {
    const WholeCost *whole = &calibration->biases[source].whole;
    const double drift = drift_of(calibration, source);
    return (WholeCost){whole->counted * drift, whole->reading * drift};
}
