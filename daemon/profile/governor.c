#include "daemon/profile/governor.h"

#include <math.h>

/* A CPU rings once it has measured its part of what was planned for this long, but not for a handful. */
#define BURST_SECONDS 0.2
#define BURST_WINDOWS_MIN 500
#define BOOKKEEPING_SAMPLES 8

/* Reading under real load costs what it does in the daemon's tight loop, and the cache misses on top. */
static double window_ns(const Governor *governor) {
    const Calibration *calibration = &governor->engine->calibration;
    return calibration->reading_ns + calibration->biases[SOURCE_CPU_TIME].cold_gap + governor->bookkeeping_ns;
}

static double all_cpu_ns(const Governor *governor) {
    return (double)NS_PER_SECOND * governor->engine->host.cpus;
}

static void update_bookkeeping(Governor *governor) {
    const Tally *tally = probe_tally(governor->engine->probe);
    const uint64_t calls = tally->bookkeeping_calls;
    const uint64_t sum = tally->bookkeeping_ns;
    if (calls - governor->bookkeeping_calls < BOOKKEEPING_SAMPLES)
        return;

    const double latest =
        (double)(sum - governor->bookkeeping_sum) / (double)(calls - governor->bookkeeping_calls);
    governor->bookkeeping_ns =
        governor->bookkeeping_calls == 0 ? latest : (governor->bookkeeping_ns + latest) / 2;
    governor->bookkeeping_calls = calls;
    governor->bookkeeping_sum = sum;
}

static bool is_thinnable(const Row *row) {
    return row->key.kind == 0 && (row->key.slot < SYSCALL_SLOTS || row->key.slot == SLOT_QUANTUM);
}

/* Returns whether any is above 1. */
static bool write_periods(Config *config, const Profile *profile) {
    bool thins = false;

    FOR_EACH_ROW(row, &profile->ledger.rows) {
        const uint16_t period = MAX(profile->demands[row->key.slot].period, 1);
        __u16 *place = &config->rules[row->key.slot].periods[profile->bit];
        /* Every CPU reads this line at every call, so it is written only for a change. */
        if (is_thinnable(row) && *place != period)
            *place = period;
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
        ledger_update(&profile->ledger, profile->arena);
        FOR_EACH_ROW(row, &profile->ledger.rows)
            if (is_thinnable(row)) {
                demands[n_demands] = &profile->demands[row->key.slot];
                demand_update(demands[n_demands++], row, seconds, burst);
            }
    }
    if (seconds >= CONTROL_SECONDS)
        governor->interval_ns = now;

    update_bookkeeping(governor);
    const double budget = governor->budget * all_cpu_ns(governor) / MAX(window_ns(governor), 1);
    const double planned = demands_plan(demands, n_demands, budget);
    for (size_t i = 0; i < count; i++)
        if (profiles[i]->demands)
            thins |= write_periods(config, profiles[i]);

    const double allowance = MAX(budget, planned) * BURST_SECONDS / governor->engine->host.cpus;
    config->burst = (uint32_t)MIN(MAX(allowance, BURST_WINDOWS_MIN), INT32_MAX);
    config->control_round++;
    return thins;
}

void governor_sample(Governor *governor, Profile *const *profiles, size_t count, bool restart) {
    const uint64_t now = monotonic_ns();
    const double seconds = ns_to_seconds(now - governor->sampled_ns);
    Activity sums = {.calls = (double)probe_calls(governor->engine->probe)};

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
    const Activity rates = governor->has_rates ? governor->rates : (Activity){NAN, NAN, NAN, NAN};
    const double measuring_ns = calibration->known ? window_ns(governor) : NAN;
    const double floor = rates.calls * calibration->cost.floor / all_cpu_ns(governor);
    const double counting = rates.counted * calibration->cost.counting / all_cpu_ns(governor);
    const double measuring = rates.windows * window_ns(governor) / all_cpu_ns(governor);

    jw_object_begin(writer, "overhead");
    jw_double(writer, "budget", governor->budget);
    jw_double(writer, "total", floor + counting + measuring);
    jw_double(writer, "floor", floor);
    jw_double(writer, "counting", counting);
    jw_double(writer, "measuring", measuring);
    jw_double(writer, "calls_per_second", rates.calls);
    jw_double(writer, "measured_per_second", rates.measured);
    jw_double(writer, "floor_ns", calibration->cost.floor);
    jw_double(writer, "counting_ns", calibration->cost.counting);
    jw_double(writer, "measuring_ns", measuring_ns);
    jw_object_end(writer);
}
