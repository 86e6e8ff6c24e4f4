#include "daemon/profile/upkeep.h"

#include <malloc.h>
#include <sys/epoll.h>
#include <syslog.h>

#include "daemon/bpf/tracepoints.h"

#define TICK_NS NS_PER_SECOND
#define TICK_SLACK_NS (20 * NS_PER_MS)
#define CONTROL_NS ((uint64_t)(CONTROL_SECONDS * NS_PER_SECOND))
#define WARM_TICKS 10
#define COLD_TICKS 300
#define CLEANING_TICKS 10

static void arm(sd_event_source *timer, uint64_t when_ns) {
    sd_event_source_set_time(timer, when_ns / NS_PER_US);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

static void control(ProfileSet *set) {
    const bool is_sampled = policy_control(&set->policy, set->profiles, set->count, set->has_burst);

    set->has_burst = false;
    /* While every call is measured, a burst is the only reason to look again. */
    if (is_sampled)
        arm(set->control, MAX(set->policy.interval_ns + CONTROL_NS + NS_PER_US, set->policy.rested_ns));
    else
        sd_event_source_set_enabled(set->control, SD_EVENT_OFF);
}

static int on_control(sd_event_source *source UNUSED, uint64_t usec UNUSED, void *userdata) {
    ProfileSet *set = userdata;

    control(set);
    sampler_follow_calls(set->engine.sampler);
    for (size_t i = 0; i < set->count; i++)
        profile_sweep_if_needed(set->profiles[i]);
    return 0;
}

static int on_notification(sd_event_source *source UNUSED, int fd UNUSED, uint32_t events UNUSED,
                           void *userdata) {
    ProfileSet *set = userdata;

    if (probe_take_notifications(set->engine.probe) & 1U << NOTIFY_BURST) {
        set->has_burst = true;
        arm(set->control, set->policy.rested_ns);
    }
    for (size_t i = 0; i < set->count; i++)
        profile_sweep_if_needed(set->profiles[i]);
    return 0;
}

static int on_cgroup_event(sd_event_source *source UNUSED, int fd UNUSED, uint32_t events UNUSED,
                           void *userdata) {
    ProfileSet *set = userdata;

    cgroups_catch_up(set->engine.cgroups);
    for (size_t i = 0; i < set->count; i++)
        scope_follow_cgroups(&set->profiles[i]->scope, set->profiles[i]->bit);
    return 0;
}

static int on_stacks(sd_event_source *source UNUSED, int fd UNUSED, uint32_t events UNUSED, void *userdata) {
    sampler_read(((ProfileSet *)userdata)->engine.sampler);
    return 0;
}

int upkeep_calibrate(ProfileSet *set, bool always, Error *error) {
    Engine *engine = &set->engine;
    if (!tracepoints_are_attached(engine->probe))
        return 0;

    const unsigned others = tracepoints_other_users(engine->probe);
    if (others != engine->other_tracers && (others == 0 || engine->other_tracers == 0))
        engine_notice(engine, LOG_INFO, "%s",
                      others > 0 ? "another tracer is attached to the probe's tracepoints; reports say so"
                                 : "the other tracer is gone");
    always |= others != engine->other_tracers;
    engine->other_tracers = others;
    return always ? calibration_start_epoch(&engine->calibration, error)
                  : calibration_follow(&engine->calibration, error);
}

static void keep_calibrated(ProfileSet *set) {
    Engine *engine = &set->engine;
    const bool changed = counter_pool_check(engine->pool);
    const bool renews = set->ticks % WARM_TICKS == 0;
    Error error;

    /* What failed once, or left a counter unknown, will most likely do so again: it waits for the next
     * renewal. */
    if (!changed && !renews && tracepoints_other_users(engine->probe) == engine->other_tracers)
        return;
    int r = upkeep_calibrate(set, false, &error);
    if (r == 0 && renews && tracepoints_are_attached(engine->probe))
        r = calibration_renew(&engine->calibration, set->ticks % COLD_TICKS == 0, &error);
    if (r < 0 && !set->calibration_failed)
        engine_notice(engine, LOG_WARNING, "the bias stays as it was: %s", error.message);
    set->calibration_failed = r < 0;

    host_update(&engine->host);
    for (size_t i = 0; i < set->count; i++)
        columns_watch(&set->profiles[i]->columns, set->profiles[i]->spec.configured);
}

static int on_tick(sd_event_source *source UNUSED, uint64_t usec UNUSED, void *userdata) {
    ProfileSet *set = userdata;

    set->ticks++;
    keep_calibrated(set);
    sampler_tick(set->engine.sampler);
    cgroups_catch_up(set->engine.cgroups);
    for (size_t i = 0; i < set->count; i++)
        profile_tick(set->profiles[i]);
    if (set->ticks % CLEANING_TICKS == 0) {
        cgroups_forget(set->engine.cgroups);
        malloc_trim(0); /* what large reports and sweeps have freed */
    }
    policy_sample(&set->policy, set->profiles, set->count, false);
    control(set);
    arm(set->tick, monotonic_ns() + TICK_NS - TICK_SLACK_NS);
    return 0;
}

void upkeep_restart(ProfileSet *set) {
    int ticking = SD_EVENT_OFF;

    policy_sample(&set->policy, set->profiles, set->count, true);
    control(set);
    sd_event_source_get_enabled(set->tick, &ticking);
    if (ticking == SD_EVENT_OFF)
        arm(set->tick, monotonic_ns() + TICK_NS);
}

int upkeep_start(ProfileSet *set, sd_event *loop, Error *error) {
    int r = sd_event_add_io(loop, &set->notifications, probe_notification_fd(set->engine.probe), EPOLLIN,
                            on_notification, set);
    if (r >= 0)
        r = sd_event_add_io(loop, &set->cgroup_events, probe_cgroup_fd(set->engine.probe), EPOLLIN,
                            on_cgroup_event, set);
    if (r >= 0)
        r = sd_event_add_io(loop, &set->stacks, sampler_fd(set->engine.sampler), EPOLLIN, on_stacks, set);
    if (r >= 0)
        r = sd_event_add_time(loop, &set->control, CLOCK_MONOTONIC, UINT64_MAX, 1, on_control, set);
    if (r >= 0)
        r = sd_event_add_time(loop, &set->tick, CLOCK_MONOTONIC, UINT64_MAX, TICK_SLACK_NS / NS_PER_US,
                              on_tick, set);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot watch the probe: %s", strerror(-r));

    /* A burst is answered before any client. */
    sd_event_source_set_priority(set->notifications, SD_EVENT_PRIORITY_IMPORTANT);
    sd_event_source_set_priority(set->cgroup_events, SD_EVENT_PRIORITY_IMPORTANT);
    sd_event_source_set_priority(set->control, SD_EVENT_PRIORITY_IMPORTANT);
    sd_event_source_set_enabled(set->tick, SD_EVENT_OFF);
    set->policy.interval_ns = monotonic_ns();
    return 0;
}

void upkeep_stop(ProfileSet *set) {
    sd_event_source_disable_unref(set->notifications);
    sd_event_source_disable_unref(set->cgroup_events);
    sd_event_source_disable_unref(set->stacks);
    sd_event_source_disable_unref(set->control);
    sd_event_source_disable_unref(set->tick);
}
