#include "daemon/stacks/stack-event.h"

#include <string.h>

#include "daemon/counters/hardware.h"
#include "lib/events/pmu.h"
#include "lib/util/times.h"

bool stack_event_is_timer(const char *text) {
    return time_find(text) == TIME_CPU || strcmp(text, TIMER_EVENT_NAME) == 0 ||
           strcmp(text, "task-clock") == 0;
}

int stack_event_parse(const char *text, StackEvent *ret, Error *error) {
    *ret = (StackEvent){0};
    if (!text || !*text || stack_event_is_timer(text))
        return 0;
    if (time_find(text) == TIME_BLOCKED) {
        ret->kind = STACK_EVENT_SLEEPS;
        return 0;
    }

    ret->is_optional = strcmp(text, "auto") == 0;
    const int r = event_list_parse(ret->is_optional ? "cycles" : text, &ret->events, error);
    if (r < 0)
        return r;
    if (ret->events.count != 1) {
        event_list_done(&ret->events);
        return error_set(error, EINVAL, "bad-event",
                         "stacks cannot be weighted by '%.100s': name one event, cpu-time or blocked-time",
                         text);
    }
    ret->kind = STACK_EVENT_OVERFLOWS;
    return 0;
}

void stack_event_done(StackEvent *event) {
    event_list_done(&event->events);
    *event = (StackEvent){0};
}

const char *stack_event_name(const StackEvent *event) {
    if (event->kind == STACK_EVENT_OVERFLOWS)
        return event->events.items[0].name;
    return event->kind == STACK_EVENT_SLEEPS ? time_name(TIME_BLOCKED) : NULL;
}

const char *stack_event_unit(const StackEvent *event) {
    return event->kind == STACK_EVENT_OVERFLOWS ? event_unit(&event->events.items[0]) : "ns";
}

/* NULL if the event can be counted there. */
static const char *obstacle(const StackEvent *event, int cpu) {
    const Event *own = &event->events.items[0];
    CLEANUP(pmu_list_done) PmuList pmus = {0};

    int fd = hardware_open(own, cpu, false);
    if (fd < 0 && hardware_lacks_event(-fd))
        return hardware_lack_reason(own, -fd, pmu_list_load(&pmus, NULL) < 0 || pmus.n_core > 0);
    if (fd < 0)
        return hardware_failure_reason(-fd);
    const bool has_room =
        hardware_is_running(fd) && (!own->on_core_pmu || !event->leaves_spare || hardware_has_spare(cpu));
    perf_close(&fd);
    if (!has_room)
        return "no hardware counter is free. Ask for fewer events with -e";
    return own->on_core_pmu && hardware_is_frozen(cpu) ? HARDWARE_FROZEN_REASON : NULL;
}

int stack_event_open(const StackEvent *event, const Probe *probe, unsigned cpu, unsigned profile, uint32_t hz,
                     SampledEvent **ret, Error *error) {
    const Event *own = &event->events.items[0];
    const char *reason = obstacle(event, (int)cpu);

    const int fd = reason ? -1 : hardware_open_sampling(own, (int)cpu, hz);
    const int r = fd < 0 ? fd : sampled_event_new(probe, fd, profile, ret);
    if (r == 0)
        return 0;
    if (!reason)
        reason =
            hardware_lacks_event(-r)
                ? "its PMU has no overflow interrupt, or the rate is above kernel.perf_event_max_sample_rate"
                : hardware_failure_reason(-r);
    return error_set(error, EOPNOTSUPP, "not-counted", "cannot sample stacks by %s: %s", own->name, reason);
}
