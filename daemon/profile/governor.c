#include "daemon/profile/governor.h"

#include <math.h>

/* A CPU rings once it has measured its part of what was planned for this long, but not for a handful. */
#define BURST_SECONDS 0.2
#define BURST_WINDOWS_MIN 500
#define TIMING_SAMPLES 8

/* Reading under real load costs what it does in the daemon's tight loop, and the cache misses on top. Those
 * are no more than the calibration's with cold caches, and take less than the recording that follows, which
 * touches far more and is timed under that load. */
static double window_ns(const Governor *governor) {
    const Calibration *calibration = &governor->engine->calibration;
    const double cold_ns = calibration->biases[SOURCE_CPU_TIME].cold_gap;
    const double recording_ns = governor->bookkeeping.ns;

    return calibration->reading_ns + recording_ns +
           (governor->bookkeeping.count > 0 ? MIN(cold_ns, recording_ns) : cold_ns);
}

static double all_cpu_ns(const Governor *governor) {
    return (double)NS_PER_SECOND * governor->engine->host.cpus;
}

/* A switch passes one tracepoint, and a call two. Where all are measured none is timed, and the rest of
 * their cost is in that of their windows. */
static double switch_ns(const Governor *governor) {
    return governor->engine->calibration.cost.floor / 2 + governor->switching.ns;
}

static void timing_update(Timing *timing, uint64_t sum_ns, uint64_t count) {
    if (count - timing->count < TIMING_SAMPLES)
        return;
    const double latest = (double)(sum_ns - timing->sum_ns) / (double)(count - timing->count);
    *timing = (Timing){timing->count == 0 ? latest : (timing->ns + latest) / 2, sum_ns, count};
}

static bool is_thinnable(const Row *row) {
    return row->key.kind == 0 && (row->key.slot < SYSCALL_SLOTS || row->key.slot == SLOT_QUANTUM);
}

/* Returns whether any is above 1. */
static bool write_periods(const Profile *profile) {
    bool thins = false;

    FOR_EACH_ROW(row, &profile->ledger.rows) {
        const uint16_t period = MAX(profile->demands[row->key.slot].period, 1);
        if (is_thinnable(row))
            arena_set_period(profile->arena, row->key.slot, period);
        thins |= period > 1;
    }
    return thins;
}

bool governor_control(Governor *governor, Profile *const *profiles, size_t count, bool burst) {
    static Demand *demands[PROFILE_SLOTS * SLOTS];
    Config *config = probe_config(governor->engine->probe);
    const uint64_t now = monotonic_ns();
    const double seconds = ns_to_seconds(now - governor->interval_ns);
    size_t n_demands = 0;
    bool thins = false;

    for (size_t i = 0; i < count; i++) {
        Profile *profile = profiles[i];
        if (!profile->demands)
            continue;
        profile_read(profile, LEDGER_CALLED);
        FOR_EACH_ROW(row, &profile->ledger.rows)
            if (is_thinnable(row)) {
                demands[n_demands] = &profile->demands[row->key.slot];
                demand_update(demands[n_demands++], row, seconds, burst);
            }
    }
    if (seconds >= CONTROL_SECONDS)
        governor->interval_ns = now;

    const Tally *tally = probe_tally(governor->engine->probe);
    timing_update(&governor->bookkeeping, tally->bookkeeping_ns, tally->bookkeeping_calls);
    const double cost_ns = MAX(window_ns(governor), 1);
    const double budget = governor->budget * all_cpu_ns(governor) / cost_ns;
    const double planned = demands_plan(demands, n_demands, budget);
    for (size_t i = 0; i < count; i++)
        if (profiles[i]->demands)
            thins |= write_periods(profiles[i]);

    const double allowance = MAX(budget, planned) * BURST_SECONDS / governor->engine->host.cpus;
    config->burst = (uint32_t)MIN(MAX(allowance, BURST_WINDOWS_MIN), INT32_MAX);
    config->control_round++;
    return thins;
}

void governor_sample(Governor *governor, Profile *const *profiles, size_t count, bool restart) {
    const uint64_t now = monotonic_ns();
    const double seconds = ns_to_seconds(now - governor->sampled_ns);
    const Switches switches = probe_switches(governor->engine->probe);
    Activity sums = {.calls = (double)probe_calls(governor->engine->probe),
                     .switches = (double)switches.count};

    timing_update(&governor->switching, switches.timed_ns, switches.timed);
    for (size_t i = 0; i < count; i++)
        FOR_EACH_ROW(row, &profiles[i]->ledger.rows) {
            if (!is_thinnable(row))
                continue;
            sums.counted += row->key.slot < SYSCALL_SLOTS ? row->count.calls : 0;
            sums.measured += row->key.slot < SYSCALL_SLOTS ? row->measured : 0;
            sums.windows += row->measured * (1 + row->sum.switches / MAX(row->sum.weight, 1));
        }

    if (!restart && seconds > 0) {
        governor->rates = (Activity){
            .calls = (sums.calls - governor->sums.calls) / seconds,
            .switches = (sums.switches - governor->sums.switches) / seconds,
            .counted = (sums.counted - governor->sums.counted) / seconds,
            .measured = (sums.measured - governor->sums.measured) / seconds,
            .windows = MAX(sums.windows - governor->sums.windows, 0) / seconds,
        };
        governor->has_rates = true;
    }
    governor->sums = sums;
    governor->sampled_ns = now;
}

void governor_write(const Governor *governor, JsonWriter *writer) {
    const Calibration *calibration = &governor->engine->calibration;
    const Activity rates = governor->has_rates ? governor->rates : (Activity){NAN, NAN, NAN, NAN, NAN};
    const double each_ns = window_ns(governor);
    const double measuring_ns = calibration->known ? each_ns : NAN;
    const double floor = rates.calls * calibration->cost.floor / all_cpu_ns(governor);
    const double switching = rates.switches * switch_ns(governor) / all_cpu_ns(governor);
    const double counting = rates.counted * calibration->cost.counting / all_cpu_ns(governor) + switching;
    const double measuring = rates.windows * each_ns / all_cpu_ns(governor);

    jw_object_begin(writer, "overhead");
    jw_double(writer, "budget", governor->budget);
    jw_double(writer, "total", floor + counting + measuring);
    jw_double(writer, "floor", floor);
    jw_double(writer, "counting", counting);
    jw_double(writer, "switching", switching);
    jw_double(writer, "measuring", measuring);
    jw_double(writer, "calls_per_second", rates.calls);
    jw_double(writer, "switches_per_second", rates.switches);
    jw_double(writer, "measured_per_second", rates.measured);
    jw_double(writer, "floor_ns", calibration->cost.floor);
    jw_double(writer, "counting_ns", calibration->cost.counting);
    jw_double(writer, "switch_ns", switch_ns(governor));
    jw_double(writer, "measuring_ns", measuring_ns);
    jw_object_end(writer);
}
