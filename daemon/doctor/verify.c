#include "daemon/doctor/verify.h"

#include <math.h>
#include <string.h>

#include "daemon/counters/hardware.h"
#include "daemon/profile/profile-set.h"
#include "daemon/report/build.h"
#include "lib/events/pmu.h"
#include "lib/util/parse.h"

#define ROUNDS 5
#define MARK "loop"

static const char *const cache_events[] = {"cache-references", "cache-misses", "L1-dcache-load-misses",
                                           "LLC-load-misses", "dTLB-load-misses"};

/* Cycles and time vary far more than instructions, so only calls that are well above the bias show a fault.
 */
static bool is_timed(const Loop *loop) {
    return loop->kind == LOOP_PLAIN && (*loop->detail || strcmp(loop->syscall, "faccessat2") == 0);
}

static bool is_chosen(const Loop *loop, const char *event) {
    if (strcmp(event, "instructions") == 0)
        return loop->kind == LOOP_PLAIN || loop->kind == LOOP_BLOCKS;
    if (strcmp(event, "cycles") == 0 || time_find(event) == TIME_CPU)
        return is_timed(loop);
    if (time_find(event) == TIME_WALL)
        return strcmp(loop->syscall, "nanosleep") == 0;
    return loop->kind == (strcmp(event, "page-faults") == 0 ? LOOP_FAULTS : LOOP_COLD);
}

/* The warm loop stands just before the cold one. */
static void add_lines(Verification *verification, const char *event) {
    for (const Loop *loop = subject_loops + 1; loop < subject_loops + subject_loop_count; loop++)
        if (is_chosen(loop, event))
            verification->lines[verification->count++] = (Line){
                .loop = loop,
                .baseline = loop->kind == LOOP_COLD ? loop - 1 : subject_loops,
                .event = event,
                .untraced = NAN,
                .measured = NAN,
            };
}

/* Other work on the machine only ever adds to a time, so there the least is nearest the truth. */
static double typical(const Line *line, double values[static ROUNDS]) {
    const double middle = median(values, ROUNDS);
    return is_timed(line->loop) && strcmp(line->event, "instructions") != 0 ? values[0] : middle;
}

/* Only the kernel's part is counted, as in a window. */
static int count_untraced(Subject *subject, Line *line, bool has_pmu, Error *error) {
    CLEANUP(event_list_done) EventList events = {0};
    const clockid_t clock = time_find(line->event) == TIME_WALL ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    double bases[ROUNDS] = {0};
    double loops[ROUNDS] = {0};

    int r = event_list_parse(line->event, &events, error);
    Event *event = events.count > 0 ? events.items : NULL;
    if (event) {
        event->attr.exclude_user = true;
        CLEANUP(perf_close) int fd = hardware_open(event, PERF_THIS_THREAD, false);
        if (fd < 0 && !hardware_lacks_event(-fd))
            return error_set(error, -fd, fd == -EACCES || fd == -EPERM ? "not-permitted" : "no-resources",
                             "cannot count %s: %s", line->event, hardware_failure_reason(-fd));
        if (fd < 0)
            snprintf(line->obstacle, sizeof(line->obstacle), "%s", hardware_lack_reason(event, -fd, has_pmu));
    }
    for (size_t round = 0; r == 0 && round < ROUNDS && !*line->obstacle; round++) {
        r = subject_run(subject, line->baseline, event, clock, &bases[round], error)
                ?: subject_run(subject, line->loop, event, clock, &loops[round], error);
        if (r == 0 && isnan(loops[round] - bases[round]))
            snprintf(line->obstacle, sizeof(line->obstacle), "another user of the PMU has the counters");
    }
    if (r == 0 && !*line->obstacle)
        line->untraced = typical(line, loops) - typical(line, bases);
    return r;
}

/* The mean of one run of a loop; NAN, with the line's obstacle, if the event was not counted. */
static int measure_loop(Subject *subject, Profile *profile, const Loop *loop, Line *line, double *ret,
                        Error *error) {
    CLEANUP(report_freep) Report *report = NULL;
    double unused = 0;

    int r = profile_set_mark(profile, 0, MARK, error);
    if (r == 0)
        r = subject_run(subject, loop, NULL, CLOCK_MONOTONIC, &unused, error);
    if (r == 0)
        r = report_build(profile, &(ReportQuery){.since = MARK}, &report, error);
    if (r != 0)
        return r;

    const int index = report_find_event(report, line->event);
    const ReportEvent *event = &report->events[index];
    *ret = NAN;
    for (const ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++)
        if (strcmp(row_syscall(row), loop->syscall) == 0)
            *ret = row->values[index].mean;
    line->bias_error = line->loop->kind == LOOP_COLD ? event->bias_cold - event->bias : event->bias;
    if (isnan(*ret))
        snprintf(line->obstacle, sizeof(line->obstacle), "%s", event->reason ?: "no call was measured");
    return 0;
}

/* pmusys has subtracted the call that does nothing by itself. */
static int measure_line(Subject *subject, Profile *profile, Line *line, Error *error) {
    double means[ROUNDS] = {0};
    int r = 0;

    for (size_t round = 0; r == 0 && round < ROUNDS && !*line->obstacle; round++) {
        double base = 0;
        if (line->baseline != subject_loops)
            r = measure_loop(subject, profile, line->baseline, line, &base, error);
        if (r == 0)
            r = measure_loop(subject, profile, line->loop, line, &means[round], error);
        if (r == 0)
            means[round] -= base;
    }
    if (r == 0 && !*line->obstacle)
        line->measured = typical(line, means);
    return r;
}

static int add_profile(ProfileSet *set, pid_t pid, const char *event, Profile **ret, Error *error) {
    CLEANUP(profile_spec_done) ProfileSpec spec;

    profile_spec_init(&spec, "verify");
    spec.measure = MEASURE_ALL;
    spec.keys = KEY_BIT(KEY_SYSCALL);
    spec.frequency = 0;
    spec.events = strdup(event);
    if (!spec.events || id_list_add(&spec.pids, (uint32_t)pid) < 0)
        return error_no_memory(error);
    return profile_set_add(set, &spec, ret, error);
}

/* Each event has a profile to itself, so that one counter is enough. */
static int measure_lines(Subject *subject, Verification *verification, Error *error) {
    CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
    CLEANUP(profile_set_freep) ProfileSet *set = NULL;
    Profile *profile = NULL;
    double clock_only_ns = NAN;

    int r = sd_event_new(&loop) < 0 ? error_no_memory(error) : profile_set_new(loop, NULL, &set, error);
    for (Line *line = verification->lines; r == 0 && line < verification->lines + verification->count;
         line++) {
        if (*line->obstacle)
            continue;
        if (profile && strcmp(profile->spec.events, line->event) != 0)
            profile_set_remove(set, TAKE_PTR(profile));
        if (!profile)
            r = add_profile(set, subject->pid, line->event, &profile, error);
        if (r == 0)
            r = measure_line(subject, profile, line, error);

        const double reading_ns = calibration_reading_ns(&set->engine.calibration);
        if (time_find(line->event) == TIME_CPU)
            clock_only_ns = reading_ns;
        if (strcmp(line->event, "instructions") == 0 && !*line->obstacle)
            verification->read_ns = fmax(reading_ns - clock_only_ns, 0) / 2;
    }
    return r;
}

int verify_run(Verification *ret, Error *error) {
    static const char *const events[] = {"cpu-time", "wall-time", "page-faults", "instructions", "cycles"};
    CLEANUP(pmu_list_done) PmuList pmus = {0};
    CLEANUP(subject_done) Subject subject = {0};

    *ret = (Verification){.read_ns = NAN};
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        add_lines(ret, events[i]);
    for (size_t i = 0; i < ARRAY_SIZE(cache_events); i++)
        add_lines(ret, cache_events[i]);

    int r = pmu_list_load(&pmus, error);
    if (r == 0)
        r = subject_start(&subject, pmus.n_core > 0 ? 2 * trial_eviction_bytes() : 0, error);
    for (size_t i = 0; r == 0 && i < ret->count; i++)
        r = count_untraced(&subject, &ret->lines[i], pmus.n_core > 0, error);
    return r < 0 ? r : measure_lines(&subject, ret, error);
}
