#include "daemon/stacks/sampler.h"

#include "daemon/counters/hardware.h"
#include "daemon/stacks/symbols.h"
#include "daemon/stacks/timers.h"
#include "lib/events/machine.h"
#include "lib/util/clock.h"

struct Sampler {
    Probe *probe;
    Cgroups *cgroups;
    StackRing *ring;
    Symbols *symbols;
    Timers *timers;
    size_t depth_max;
    Sampling *samplings[PROFILE_BITS];
};

DEFINE_CLEANUP(Sampler, sampler_free)

static void on_record(void *userdata, const StackRecord *record) {
    Sampler *sampler = userdata;
    Sampling *sampling = sampler->samplings[record->profile];
    Frame frames[ARRAY_SIZE(record->frames)];
    StackKey key;

    if (!sampling || !stack_ring_is_current(sampler->ring, record))
        return;
    /* A return address may be past the end of a function that ends in a call. */
    for (size_t i = 0; i < (size_t)record->n_frames + record->n_waker_frames; i++)
        frames[i] = symbols_find(sampler->symbols, record->frames[i] - (i > 0));
    stack_classify(record, frames, sampler->depth_max, sampling->is_restricted, &key);
    if (key.caller.cgroup != 0)
        key.caller.cgroup = cgroups_identity(sampler->cgroups, key.caller.cgroup);
    const StackAmount amount = {(double)record->weight, 1};
    timer_rows_add(&sampling->rows, &key, amount);
    stack_table_add(&sampling->table, &key, amount);
}

int sampler_new(Probe *probe, Cgroups *cgroups, Sampler **ret, Error *error) {
    CLEANUP(sampler_freep) Sampler *sampler = malloc(sizeof(Sampler));
    if (!sampler)
        return error_no_memory(error);
    /* It cannot change while the probe is loaded. */
    long depth = STACK_FRAMES_MAX;
    machine_read_number("/proc/sys/kernel/perf_event_max_stack", &depth);
    *sampler = (Sampler){.probe = probe,
                         .cgroups = cgroups,
                         .symbols = symbols_new(probe),
                         .depth_max = (size_t)MIN(depth, STACK_FRAMES_MAX)};

    int r = sampler->symbols ? timers_new(probe, &sampler->timers, error) : error_no_memory(error);
    if (r == 0)
        r = stack_ring_new(probe, on_record, sampler, &sampler->ring, error);
    if (r == 0)
        *ret = TAKE_PTR(sampler);
    return r;
}

void sampler_free(Sampler *sampler) {
    if (sampler->timers)
        timers_free(sampler->timers);
    if (sampler->ring)
        stack_ring_free(sampler->ring);
    if (sampler->symbols)
        symbols_free(sampler->symbols);
    free(sampler);
}

int sampler_fd(const Sampler *sampler) {
    return stack_ring_fd(sampler->ring);
}

static void take_losses(Sampling *sampling) {
    const ProfileStats stats = stats_map_profile(sampling->stats);

    for (StackSource source = 0; source < STACK_SOURCES; source++) {
        const StacksLost now = stats.stacks_lost[source];
        StacksLost *last = &sampling->lost[source];
        const StackAmount amount = {(double)(now.weight - last->weight),
                                    (double)(now.samples - last->samples)};
        if (amount.samples > 0) {
            stack_table_add_lost(&sampling->table, source, amount);
            timer_rows_add(&sampling->rows, &(StackKey){.site = NO_SITE}, amount);
        }
        *last = now;
    }
}

void sampler_read(Sampler *sampler) {
    stack_ring_read(sampler->ring);
    symbols_forget_loaded(sampler->symbols);
    for (unsigned profile = 0; profile < PROFILE_BITS; profile++)
        if (sampler->samplings[profile])
            take_losses(sampler->samplings[profile]);
}

static bool covers(const Sampling *sampling, unsigned cpu) {
    return sampling && (sampling->cpus->count == 0 || id_list_contains(sampling->cpus, cpu));
}

static TimerDemand demand_of(const Sampling *sampling) {
    const bool paced = sampling->frequency == FREQUENCY_PACED;
    return (TimerDemand){paced ? 0 : sampling->frequency, paced, !paced && !sampling->is_restricted};
}

static bool skips(const Sampling *sampling, unsigned cpu) {
    return timers_is_nohz_full(sampling->sampler->timers, cpu) && !demand_of(sampling).on_nohz_full;
}

double sampling_period_ns(const Sampling *sampling) {
    return (double)NS_PER_SECOND / (demand_of(sampling).hz ?: TIMER_HZ_IDLE);
}

bool sampling_skips_cpus(const Sampling *sampling) {
    for (unsigned cpu = 0; sampling->sampler && cpu < probe_cpu_limit(sampling->sampler->probe); cpu++)
        if (covers(sampling, cpu) && skips(sampling, cpu))
            return true;
    return false;
}

/* Returns the last failure. */
static int set_timers(Sampler *sampler) {
    int result = 0;

    for (unsigned cpu = 0; cpu < probe_cpu_limit(sampler->probe); cpu++) {
        TimerDemand all = {0};
        for (unsigned profile = 0; profile < PROFILE_BITS; profile++)
            if (covers(sampler->samplings[profile], cpu)) {
                const TimerDemand own = demand_of(sampler->samplings[profile]);
                all = (TimerDemand){MAX(all.hz, own.hz), all.paced || own.paced,
                                    all.on_nohz_full || own.on_nohz_full};
            }
        result = timers_set(sampler->timers, cpu, all) ?: result;
    }
    return result;
}

/* Opens its event wherever a timer runs, and closes it elsewhere. Returns the last failure. */
static int set_events(Sampling *sampling, Error *error) {
    const Sampler *sampler = sampling->sampler;
    const uint32_t hz = demand_of(sampling).hz ?: TIMER_HZ_BUSY;
    int result = 0;

    for (unsigned cpu = 0; sampling->events && cpu < probe_cpu_limit(sampler->probe); cpu++) {
        SampledEvent **event = &sampling->events[cpu];
        if (!covers(sampling, cpu) || skips(sampling, cpu) || !timers_run_on(sampler->timers, cpu))
            sampled_event_free(TAKE_PTR(*event));
        else if (!*event)
            result =
                stack_event_open(&sampling->event, sampler->probe, cpu, sampling->profile, hz, event, error)
                    ?: result;
    }
    return result;
}

static void follow_timers(Sampler *sampler) {
    for (unsigned profile = 0; profile < PROFILE_BITS; profile++)
        if (sampler->samplings[profile])
            set_events(sampler->samplings[profile], NULL);
}

void sampler_tick(Sampler *sampler) {
    timers_check(sampler->timers);
    follow_timers(sampler);
    set_timers(sampler);
    follow_timers(sampler);
}

void sampler_follow_calls(Sampler *sampler) {
    if (timers_follow_calls(sampler->timers))
        set_timers(sampler);
}

static void close_events(Sampling *sampling) {
    for (unsigned cpu = 0; sampling->events && cpu < probe_cpu_limit(sampling->sampler->probe); cpu++)
        sampled_event_free(sampling->events[cpu]);
    free(TAKE_PTR(sampling->events));
    stack_event_done(&sampling->event);
}

int sampling_start(Sampling *sampling, Sampler *sampler, Error *error) {
    if (sampling->frequency == 0)
        return 0;
    sampling->sampler = sampler;
    sampler->samplings[sampling->profile] = sampling;

    int r = set_timers(sampler);
    if (r < 0)
        return error_set(error, -r, r == -EACCES || r == -EPERM ? "not-permitted" : "no-resources",
                         "cannot start the stack sampler: %s", hardware_failure_reason(-r));
    if (sampling->event.kind == STACK_EVENT_OVERFLOWS) {
        sampling->events = calloc(probe_cpu_limit(sampler->probe), sizeof(SampledEvent *));
        r = sampling->events ? set_events(sampling, error) : error_no_memory(error);
    }
    if (r < 0 && !sampling->event.is_optional)
        return r;
    if (r < 0)
        close_events(sampling);
    return stack_ring_subscribe(sampler->ring, sampling->profile, true,
                                sampling->event.kind == STACK_EVENT_SLEEPS, error);
}

void sampling_done(Sampling *sampling) {
    Sampler *sampler = sampling->sampler;

    close_events(sampling);
    stack_table_done(&sampling->table);
    if (!sampler)
        return;
    stack_ring_subscribe(sampler->ring, sampling->profile, false, false, NULL);
    sampler->samplings[sampling->profile] = NULL;
    set_timers(sampler);
}
