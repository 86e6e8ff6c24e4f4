#include "daemon/bpf/calibration/cost.h"

#include <math.h>

#define TIMED_CALLS_MIN 8
/* The calibration is of another moment than the workload, and a CPU's speed moves by this much with its
 * clock rate and with the load on its sibling. */
#define TIME_ERROR 0.3
/* Other counts take nothing from a timing, so that one which is the same in every run stays so. These parts
 * of a counted empty call were measured in instructions. */
#define COUNT_FLOOR 0.4
#define COUNT_COUNTING 0.04
#define COUNT_RECORDING 0.75
#define COUNT_ERROR 0.4

static bool follows_time(const Calibration *calibration, unsigned source) {
    const Counter *counter = source < COUNTERS_MAX ? counter_pool_at(calibration->pool, source) : NULL;
    const Event *event = counter ? counter_event(counter) : NULL;
    if (!event || !event->on_core_pmu)
        return true;

    const uint64_t id = event->attr.config & PERF_HW_EVENT_MASK;
    return event->attr.type == PERF_TYPE_HARDWARE &&
           (id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_REF_CPU_CYCLES);
}

/* Recording a measured call. With warm caches that takes about half as long as a counted empty call. What it
 * takes beyond a whole one is cache misses, and the rest of the probe has as many. */
static double recording_ns(const Calibration *calibration, const ProbeWork *since) {
    const ProbeWork now = probe_work(calibration->probe);
    const WholeCost time = calibration_whole(calibration, SOURCE_CPU_TIME);
    const double cold_ns = calibration_cold_gap(calibration, SOURCE_CPU_TIME);
    if (now.recordings - since->recordings < TIMED_CALLS_MIN)
        return (time.counted + cold_ns) / 2;

    /* The timed stretch begins with the closing half of the reading. */
    const double timed_ns =
        (double)(now.recording_ns - since->recording_ns) / (double)(now.recordings - since->recordings);
    const double ns = fmax(timed_ns - time.reading / 2, 0);
    return ns + fmin(fmax(ns - time.counted, 0), cold_ns);
}

UnitCosts unit_costs(const Calibration *calibration, unsigned source, const ProbeWork *since) {
    const BaseCost *base = &calibration->cost;
    const WholeCost own = calibration_whole(calibration, source);

    /* The probe does not cause an event that no window holds, warm or cold: a fault, or any in user mode. */
    if (calibration_bias_cold(calibration, source) == 0)
        return (UnitCosts){0};

    if (!follows_time(calibration, source)) {
        const double cold = calibration_cold_gap(calibration, source);
        const double measuring = own.reading + COUNT_RECORDING * own.counted;
        return (UnitCosts){COUNT_FLOOR * own.counted, COUNT_COUNTING * own.counted, measuring,
                           COUNT_ERROR + cold / fmax(measuring, 1)};
    }

    const double per_ns = own.counted / calibration_whole(calibration, SOURCE_CPU_TIME).counted;
    return (UnitCosts){base->floor * per_ns, base->counting * per_ns,
                       own.reading + recording_ns(calibration, since) * per_ns, TIME_ERROR};
}
