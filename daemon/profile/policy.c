#include "daemon/profile/policy.h"

#include <math.h>

#include "daemon/bpf/calibration/cost.h"
#include "daemon/bpf/settings.h"
#include "daemon/bpf/sites.h"

#define TIMING_SAMPLES 8

/* Reading under real load costs what it does in the daemon's tight loop, and the cache misses on top. Those
 * are no more than the calibration's with cold caches, and take less than the recording that follows, which
 * touches far more and is timed under that load. */
static double window_ns(const Policy *policy) {
    const Calibration *calibration = &policy->engine->calibration;
    const double cold_ns = calibration_cold_gap(calibration, SOURCE_CPU_TIME);
    const double recording_ns = policy->recording.ns;

    return calibration_reading_ns(calibration) + recording_ns +
           (policy->recording.count > 0 ? MIN(cold_ns, recording_ns) : cold_ns);
}

static double all_cpu_ns(const Policy *policy) {
    return (double)NS_PER_SECOND * policy->engine->host.cpus;
}

/* A switch passes one tracepoint, and a call two. Where all are measured none is timed, and the rest of
 * their cost is in that of their windows. */
static double switch_ns(const Policy *policy) {
    return policy->engine->calibration.cost.floor / 2 + policy->switching.ns;
}

static void timing_update(Timing *timing, uint64_t sum_ns, uint64_t count) {
    if (count - timing->count < TIMING_SAMPLES)
        return;
    const double latest = (double)(sum_ns - timing->sum_ns) / (double)(count - timing->count);
    *timing = (Timing){timing->count == 0 ? latest : (timing->ns + latest) / 2, sum_ns, count};
}

static bool is_sampled_site(const Row *row) {
    return row->key.flags == 0 && site_is_sampled(row->key.site);
}

/* Returns whether any is above 1. */
static bool write_periods(const Profile *profile) {
    bool is_sampled = false;

    FOR_EACH_ROW(row, &profile->totals.rows) {
        const uint16_t period = MAX(profile->demands[row->key.site].period, 1);
        if (is_sampled_site(row))
            stats_map_set_period(profile->stats, row->key.site, period);
        is_sampled |= period > 1;
    }
    return is_sampled;
}

bool policy_control(Policy *policy, Profile *const *profiles, size_t count, bool burst) {
    static Demand *demands[PROFILE_BITS * SITES];
    const uint64_t cpu_start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t now = monotonic_ns();
    const double seconds = ns_to_seconds(now - policy->interval_ns);
    size_t n_demands = 0;
    bool is_sampled = false;

    for (size_t i = 0; i < count; i++) {
        Profile *profile = profiles[i];
        if (!profile->demands)
            continue;
        profile_read(profile, TOTALS_CALLED);
        FOR_EACH_ROW(row, &profile->totals.rows)
            if (is_sampled_site(row)) {
                demands[n_demands] = &profile->demands[row->key.site];
                demand_update(demands[n_demands++], row, seconds, burst);
            }
    }
    if (seconds >= CONTROL_SECONDS)
        policy->interval_ns = now;

    const ProbeWork work = probe_work(policy->engine->probe);
    timing_update(&policy->recording, work.recording_ns, work.recordings);
    const double cost_ns = MAX(window_ns(policy), 1);
    policy->budget.ns_a_second = policy->share * all_cpu_ns(policy);
    budget_charge(&policy->budget, ns_to_seconds(now - policy->charged_ns),
                  (double)(work.windows - policy->charged_windows) * cost_ns);
    policy->charged_ns = now;
    policy->charged_windows = work.windows;

    const Allowance allowance = budget_allow(&policy->budget, cost_ns);
    demands_plan(demands, n_demands, allowance.windows_a_second);
    for (size_t i = 0; i < count; i++)
        if (profiles[i]->demands)
            is_sampled |= write_periods(profiles[i]);
    settings_set_limits(policy->engine->probe,
                        budget_limits(allowance, work.windows, policy->engine->host.cpus));

    const uint64_t run_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    budget_charge(&policy->budget, 0, (double)run_ns);
    policy->rested_ns = now + budget_rest_ns(&policy->budget, run_ns);
    return is_sampled;
}

static void add_activity(Activity *sums, const Profile *profile) {
    if (!profile_counts_calls(profile))
        return;
    FOR_EACH_ROW(row, &profile->totals.rows) {
        if (!is_sampled_site(row))
            continue;
        sums->counted += site_kind(row->key.site) == SITE_SYSCALL ? row->count.calls : 0;
        sums->measured += site_kind(row->key.site) == SITE_SYSCALL ? row->measured : 0;
        sums->windows += row->measured * (1 + row->sum.switches / MAX(row->sum.weight, 1));
    }
}

void policy_retire(Policy *policy, Profile *profile) {
    profile_read(profile, TOTALS_ALL);
    add_activity(&policy->retired, profile);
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

static Overhead overhead_at(const Policy *policy, Activity rates) {
    const Engine *engine = policy->engine;
    const UnitCosts unit = unit_costs(&engine->calibration, SOURCE_CPU_TIME, &policy->sampled_work);
    return (Overhead){rates, unit.measuring, switch_ns(policy)};
}

void policy_sample(Policy *policy, Profile *const *profiles, size_t count, bool only_first) {
    if (only_first && policy->sampled_ns != 0)
        return;

    const ProbeWork work = probe_work(policy->engine->probe);
    const uint64_t now = monotonic_ns();
    Activity sums = policy->retired;

    sums.calls = (double)work.calls;
    sums.switches = (double)work.switches.count;
    for (size_t i = 0; i < count; i++)
        add_activity(&sums, profiles[i]);
    timing_update(&policy->switching, work.switches.timed_ns, work.switches.timed);

    policy->has_overhead = policy->sampled_ns != 0;
    policy->overhead =
        overhead_at(policy, rates_between(&policy->sums, &sums, ns_to_seconds(now - policy->sampled_ns)));
    policy->sums = sums;
    policy->sampled_ns = now;
    policy->sampled_work = work;
}

void policy_write(const Policy *policy, JsonWriter *writer) {
    const BaseCost *base = &policy->engine->calibration.cost;
    const Overhead last =
        policy->has_overhead ? policy->overhead : overhead_at(policy, (Activity){NAN, NAN, NAN, NAN, NAN});
    const Activity rates = last.rates;
    const double floor = rates.calls * base->floor / all_cpu_ns(policy);
    const double switching = rates.switches * last.switch_ns / all_cpu_ns(policy);
    const double counting = rates.counted * base->counting / all_cpu_ns(policy) + switching;
    const double estimate = rates.windows == 0 ? 0 : rates.windows * last.measuring_ns / all_cpu_ns(policy);
    /* A pause of the virtual machine inside a timed call counts 64 times. */
    const double measuring = estimate + floor + counting > 1 ? fmax(1 - floor - counting, 0) : estimate;

    jw_object_begin(writer, "overhead");
    jw_double(writer, "budget", policy->share);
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
