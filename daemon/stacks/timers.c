#include "daemon/stacks/timers.h"

#include <sys/ioctl.h>

#include "daemon/bpf/stack-ring.h"
#include "daemon/counters/perf.h"
#include "lib/events/cpus.h"
#include "lib/events/machine.h"
#include "lib/util/clock.h"
#include "lib/util/parse.h"

#define SILENT_CHECKS_MAX 2

typedef struct Timer {
    SampledEvent *event;
    int fd; /* which `event` owns */
    uint32_t hz;
    uint32_t paced_hz;
    TimerTicks ticks;     /* at the last check */
    CpuActivity activity; /* at the last look */
    bool was_raised;      /* by that look or an earlier one, since the last check */
    unsigned silent_checks;
} Timer;

struct Timers {
    const Probe *probe;
    CpuWatch *watch;
    IdList nohz_full;
    Timer items[];
};

DEFINE_CLEANUP(Timers, timers_free)

int timers_new(const Probe *probe, Timers **ret, Error *error) {
    char text[ATTRIBUTE_SIZE];

    CLEANUP(timers_freep) Timers *timers = calloc(1, sizeof(Timers) + probe_cpu_limit(probe) * sizeof(Timer));
    if (!timers)
        return error_no_memory(error);
    timers->probe = probe;
    const int r = cpu_watch_new(&timers->watch, error);
    if (r < 0)
        return r;
    /* With no such CPU it is missing, empty or "(null)". */
    if (machine_read("/sys/devices/system/cpu/nohz_full", text, sizeof(text)) >= 0)
        parse_cpus(text, &timers->nohz_full, NULL);
    *ret = TAKE_PTR(timers);
    return 0;
}

static void timer_close(Timers *timers, unsigned cpu) {
    Timer *timer = &timers->items[cpu];

    probe_set_timer_period(timers->probe, cpu, 0);
    sampled_event_free(timer->event);
    *timer = (Timer){.ticks = timer->ticks};
}

void timers_free(Timers *timers) {
    for (unsigned cpu = 0; cpu < probe_cpu_limit(timers->probe); cpu++)
        timer_close(timers, cpu);
    if (timers->watch)
        cpu_watch_free(timers->watch);
    id_list_done(&timers->nohz_full);
    free(timers);
}

uint32_t timer_pace(uint32_t hz, TimerTicks ticks) {
    if (ticks.all == 0)
        return hz;
    const uint32_t most = MIN(TIMER_HZ_IDLE * (2 * ticks.all + 1) / (2 * ticks.idle + 1), TIMER_HZ_BUSY);
    /* A change loses the period that is under way, so a small rise is not worth it. */
    return most < hz || most > hz + hz / 2 || most == TIMER_HZ_BUSY ? most : hz;
}

void timers_check(Timers *timers) {
    cpu_watch_update(timers->watch);
    for (unsigned cpu = 0; cpu < probe_cpu_limit(timers->probe); cpu++) {
        Timer *timer = &timers->items[cpu];
        if (!timer->event)
            continue;
        const TimerTicks now = probe_timer_ticks(timers->probe, cpu);
        const TimerTicks since = {now.all - timer->ticks.all, now.idle - timer->ticks.idle};
        timer->ticks = now;
        timer->was_raised = false;
        timer->paced_hz = timer_pace(timer->paced_hz, since);
        timer->silent_checks = since.all == 0 ? timer->silent_checks + 1 : 0;
        if (timer->silent_checks == SILENT_CHECKS_MAX)
            timer_close(timers, cpu);
    }
}

bool timers_follow_calls(Timers *timers) {
    bool has_changed = false;

    for (unsigned cpu = 0; cpu < probe_cpu_limit(timers->probe); cpu++) {
        Timer *timer = &timers->items[cpu];
        const CpuActivity activity = probe_cpu_activity(timers->probe, cpu);
        const TimerTicks now = probe_timer_ticks(timers->probe, cpu);
        const uint32_t before = timer->paced_hz;

        if (activity.idles == timer->activity.idles && activity.calls != timer->activity.calls) {
            timer->was_raised |= before != TIMER_HZ_BUSY;
            timer->paced_hz = TIMER_HZ_BUSY;
        } else if (timer->was_raised && now.idle - timer->ticks.idle >= TIMER_HZ_IDLE)
            timer->paced_hz = TIMER_HZ_IDLE;
        if (timer->paced_hz != before)
            timer->ticks = now;
        timer->activity = activity;
        has_changed |= timer->paced_hz != before;
    }
    return has_changed;
}

int timers_set(Timers *timers, unsigned cpu, TimerDemand demand) {
    Timer *timer = &timers->items[cpu];

    if (!timer->event)
        timer->paced_hz = TIMER_HZ_BUSY;
    const uint32_t hz = MAX(demand.hz, demand.paced ? timer->paced_hz : 0);
    if (hz == 0 || (timers_is_nohz_full(timers, cpu) && !demand.on_nohz_full) ||
        !id_list_contains(cpu_watch_online(timers->watch), cpu)) {
        timer_close(timers, cpu);
        return 0;
    }

    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = NS_PER_SECOND / hz,
                                         .disabled = true};
    if (hz == timer->hz)
        return 0;
    int r = 0;
    if (!timer->event) {
        timer->fd = perf_open(&attr, (int)cpu, -1);
        r = timer->fd < 0 ? timer->fd
                          : sampled_event_new(timers->probe, timer->fd, TIMER_COOKIE, &timer->event);
    } else if (ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &attr.sample_period) < 0)
        r = -errno;
    if (r == 0) {
        timer->hz = hz;
        probe_set_timer_period(timers->probe, cpu, (uint32_t)attr.sample_period);
    }
    return r == -ENODEV ? 0 : r; /* it has just gone offline */
}

bool timers_run_on(const Timers *timers, unsigned cpu) {
    return timers->items[cpu].event != NULL;
}

bool timers_is_nohz_full(const Timers *timers, unsigned cpu) {
    return id_list_contains(&timers->nohz_full, cpu);
}
