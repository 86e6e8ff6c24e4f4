#include "daemon/bpf/calibration/bias.h"

#include <math.h>
#include <sched.h>
#include <string.h>

#include "daemon/counters/proof.h"

static void note_warm(Bias *bias, double mean) {
    double sorted[CALIBRATION_MEMORY];

    bias->recent[bias->n_recent++ % CALIBRATION_MEMORY] = mean;
    memcpy(sorted, bias->recent, sizeof(sorted));
    bias->warm = median(sorted, MIN(bias->n_recent, CALIBRATION_MEMORY));
}

/* Emptying the caches also shows which events really count. */
static int run_cold(Probe *probe, const CounterPool *pool, Trial *ret, Error *error) {
    const ProofStart start = proof_begin(pool, (unsigned)MAX(sched_getcpu(), 0));

    const int r = trial_run(probe, TRIAL_COLD, ret, error);
    if (r == 0)
        proof_end(pool, &start);
    return r;
}

int class_measure(CpuClass *class, Probe *probe, const CounterPool *pool, Depth depth, Error *error) {
    Trial warm = {0};
    Trial cold = {0};
    Trial signalled = {0};
    Trial switched = {0};

    int r = trial_run(probe, TRIAL_WARM, &warm, error);
    if (r == 0 && depth >= DEPTH_COLD)
        r = run_cold(probe, pool, &cold, error);
    if (r == 0 && depth >= DEPTH_SWITCH)
        r = trial_run(probe, TRIAL_SIGNAL, &signalled, error);
    if (r == 0 && depth >= DEPTH_SWITCH)
        r = trial_run(probe, TRIAL_SWITCHED, &switched, error);
    if (r < 0)
        return r;

    WholeCost whole[SOURCES_MAX] = {0};
    if (depth >= DEPTH_SWITCH)
        trial_whole_call(probe, pool, whole);

    class->call_ns = warm.call_ns;
    for (unsigned source = 0; source < SOURCES_MAX; source++) {
        Bias *bias = &class->biases[source];
        if (!(warm.valid >> source & 1))
            continue;
        note_warm(bias, warm.means[source]);
        bias->rare = MAX(warm.means[source] - warm.typical[source], 0);
        if (cold.valid >> source & 1)
            bias->cold_gap = MAX(cold.typical[source] - warm.typical[source], 0);
        if ((cold.valid & signalled.valid & switched.valid) >> source & 1) {
            bias->switch_bias = MAX(switched.means[source] - signalled.means[source], 0);
            bias->whole = whole[source];
            bias->warm_at_switch = bias->warm;
            class->known |= 1U << source;
        }
    }
    return 0;
}

int class_measure_traps(CpuClass *class, Probe *probe, unsigned kinds, Error *error) {
    TrapCosts costs[SOURCES_MAX];

    kinds &= ~class->traps;
    for (unsigned source = 0; source < SOURCES_MAX; source++)
        costs[source] = class->biases[source].traps;
    const int r = trap_trial_run(probe, kinds, costs, error);
    if (r < 0)
        return r;

    /* A counter that gave way meanwhile is measured again, with all the rest. */
    class->traps |= kinds;
    for (unsigned source = 0; source < SOURCES_MAX; source++) {
        class->biases[source].traps = costs[source];
        for (TrapKind kind = 0; kind < TRAP_KINDS; kind++)
            if (kinds >> kind & 1 && isnan(costs[source].window[kind] + costs[source].charges[kind]))
                class->known &= ~(1U << source);
    }
    return 0;
}

static __u64 scaled(double bias) {
    return (__u64)llround(fmax(bias, 0) * (1 << BIAS_SHIFT));
}

/* Below one count a window, the ratio would be all noise. */
double bias_drift(const Bias *bias) {
    return bias->warm_at_switch >= 1 ? bias->warm / bias->warm_at_switch : 1;
}

void class_write(const CpuClass *class, uint32_t left_out, ClassBias *ret) {
    BiasTable *table = &ret->tables[BIAS_SYSCALL];

    for (unsigned source = 0; source < SOURCES_MAX; source++) {
        const Bias *bias = &class->biases[source];
        table->window[source] = scaled(bias->warm);
        table->rare[source] = (__u64)llround(MIN(bias->rare, bias->warm));
        table->each_switch[source] = scaled(bias->switch_bias * bias_drift(bias));
        for (TrapKind kind = 0; kind < TRAP_KINDS; kind++) {
            ret->tables[BIAS_TRAP + kind].window[source] = scaled(bias->traps.window[kind]);
            ret->tables[BIAS_TRAP + kind].each_switch[source] = table->each_switch[source];
        }
        for (unsigned charge = 0; charge < CHARGE_KINDS; charge++)
            ret->charges[source][charge] = scaled(bias->traps.charges[charge]);
    }
    ret->counting = class->counting;
    ret->calibrated = class->known & ~left_out;
}
