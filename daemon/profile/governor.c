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

static void add_activity(Activity *sums, const Profile *profile) {
    FOR_EACH_ROW(row, &profile->ledger.rows) {
        if (!is_thinnable(row))
            continue;
        sums->counted += row->key.slot < SYSCALL_SLOTS ? row->count.calls : 0;
        sums->measured += row->key.slot < SYSCALL_SLOTS ? row->measured : 0;
        sums->windows += row->measured * (1 + row->sum.switches / MAX(row->sum.weight, 1));
    }
}

void governor_retire(Governor *governor, Profile *profile) {
    profile_read(profile, LEDGER_ALL);
    add_activity(&governor->retired, profile);
}

static Activity rates_between(const Activity *before, const Activity *after, double seconds) {
    const double calls = (after->calls - before->calls) / seconds;
    const double switches = (after->switches - before->switches) / seconds;

    /* A call that several profiles take in is read once, and the timing of its recording covers them all. */
    return (Activity){
        .calls = calls,
        .switches = switches,
        .counted = (after->counted - before->counted) / seconds,
        .measured = fmin((after->measured - before->measured) / seconds, calls),
        .windows = fmin(fmax(after->windows - before->windows, 0) / seconds, calls + 2 * switches),
    };
}

static Overhead overhead_at(const Governor *governor, Activity rates) {
    const Engine *engine = governor->engine;
    const UnitCosts unit = unit_costs(&engine->calibration, SOURCE_CPU_TIME, &governor->sampled_work);
    return (Overhead){rates, unit.measuring, switch_ns(governor)};
}

void governor_sample(Governor *governor, Profile *const *profiles, size_t count, bool only_first) {
    if (only_first && governor->sampled_ns != 0)
        return;

    const Probe *probe = governor->engine->probe;
    const Switches switches = probe_switches(probe);
    const uint64_t now = monotonic_ns();
    Activity sums = governor->retired;

    sums.calls = (double)probe_calls(probe);
    sums.switches = (double)switches.count;
    for (size_t i = 0; i < count; i++)
        add_activity(&sums, profiles[i]);
    timing_update(&governor->switching, switches.timed_ns, switches.timed);

    governor->has_overhead = governor->sampled_ns != 0;
    governor->overhead = overhead_at(
        governor, rates_between(&governor->sums, &sums, ns_to_seconds(now - governor->sampled_ns)));
    governor->sums = sums;
    governor->sampled_ns = now;
    governor->sampled_work = probe_work(probe);
}

void governor_write(const Governor *governor, JsonWriter *writer) {
    const BaseCost *base = &governor->engine->calibration.cost;
    const Overhead last = governor->has_overhead ? governor->overhead
                                                 : overhead_at(governor, (Activity){NAN, NAN, NAN, NAN, NAN});
    const Activity rates = last.rates;
    const double floor = rates.calls * base->floor / all_cpu_ns(governor);
    const double switching = rates.switches * last.switch_ns / all_cpu_ns(governor);
    const double counting = rates.counted * base->counting / all_cpu_ns(governor) + switching;
    const double estimate = rates.windows == 0 ? 0 : rates.windows * last.measuring_ns / all_cpu_ns(governor);
    /* A pause of the virtual machine inside a timed call counts 64 times. */
    const double measuring = estimate + floor + counting > 1 ? fmax(1 - floor - counting, 0) : estimate;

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
    jw_double(writer, "floor_ns", base->floor);
    jw_double(writer, "counting_ns", base->counting);
    jw_double(writer, "switch_ns", last.switch_ns);
    jw_double(writer, "measuring_ns", last.measuring_ns);
    jw_object_end(writer);
}
