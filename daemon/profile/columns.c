#include "daemon/profile/columns.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <syslog.h>

#include "daemon/bpf/settings.h"
#include "lib/events/machine.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"
#include "lib/util/times.h"

int columns_init(Columns *columns, Engine *engine, const ProfileSpec *spec, Error *error) {
    *columns = (Columns){.engine = engine, .spec = spec};
    const int r = spec->measure == MEASURE_NONE
                      ? 0
                      : event_list_parse(spec->events ? spec->events : "auto", &columns->events, error);
    if (r == 0 && columns_event_count(columns) > PROFILE_EVENTS_MAX)
        return error_set(error, E2BIG, "limit", "%zu events are more than the limit of %d for a profile",
                         columns->events.count, PROFILE_EVENTS_MAX - TIME_COUNT);
    for (size_t i = 0; i < columns->events.count; i++)
        columns->states[i].meaning = event_meaning(&columns->events.items[i]);
    return r;
}

void columns_done(Columns *columns) {
    columns_release(columns);
    for (size_t i = 0; i < ARRAY_SIZE(columns->states); i++)
        free(columns->states[i].trouble);
    event_list_done(&columns->events);
}

void columns_release(Columns *columns) {
    for (size_t i = 0; i < ARRAY_SIZE(columns->states); i++)
        if (columns->states[i].claim.counter)
            counter_pool_release(columns->engine->pool, &columns->states[i].claim);
}

static bool needs_column(const EventState *state) {
    return state->column == COLUMN_NONE && counter_index(state->claim.counter) >= 0;
}

static void add_pair(Columns *columns, size_t numerator, size_t denominator) {
    EventState *above = &columns->states[numerator];
    EventState *below = &columns->states[denominator];
    const char *name =
        event_ratio_name(&columns->events.items[numerator], &columns->events.items[denominator]);
    if (!name || !needs_column(above) || !needs_column(below))
        return;
    for (size_t i = 0; i < columns->ratios.count; i++)
        if (strcmp(columns->ratios.items[i].name, name) == 0)
            return;

    const Ratio ratio = {name, columns->count, columns->count + 1};
    columns->ratios.items[columns->ratios.count++] = ratio;
    columns->count += 2;
    above->column = (int)ratio.numerator;
    below->column = (int)ratio.denominator;
    columns->partners[ratio.numerator] = (uint8_t)ratio.denominator;
    columns->partners[ratio.denominator] = (uint8_t)ratio.numerator;
}

static int lay_out(Columns *columns, Error *error) {
    const size_t n_events = columns->events.count;
    size_t wanted = 0;

    for (size_t i = 0; i < n_events; i++) {
        columns->states[i].column = COLUMN_NONE;
        wanted += needs_column(&columns->states[i]);
    }
    if (wanted > COUNTERS_MAX)
        return error_set(error, E2BIG, "limit",
                         "%zu events to count are more than the limit of %d for a profile", wanted,
                         COUNTERS_MAX);

    for (uint8_t column = 0; column < SOURCES_MAX; column++)
        columns->partners[column] = column;
    const bool has_windows = columns->spec->measure != MEASURE_NONE;
    const bool splits_waits = has_windows && probe_can_split_waits(columns->engine->probe);
    EventState *times = &columns->states[n_events];
    times[TIME_CPU].column = COLUMN_CPU_TIME;
    times[TIME_WALL].column = has_windows ? COLUMN_WALL_TIME : COLUMN_NONE;
    times[TIME_BLOCKED].column = splits_waits ? COLUMN_BLOCKED_TIME : COLUMN_NONE;
    times[TIME_RUNNABLE].column = splits_waits ? COLUMN_RUNNABLE_TIME : COLUMN_NONE;
    columns->count = COLUMN_WALL_TIME + 1;
    for (size_t i = 0; i < n_events * n_events; i++)
        add_pair(columns, i / n_events, i % n_events);
    for (size_t i = 0; i < n_events; i++)
        if (needs_column(&columns->states[i]))
            columns->states[i].column = (int)columns->count++;
    return 0;
}

static int acquire_one(Columns *columns, size_t index, Error *error) {
    const ProfileSpec *spec = columns->spec;
    const Event *event = &columns->events.items[index];
    const bool is_auto = event->auto_place > 0;
    Claim *claim = &columns->states[index].claim;
    const char *reason = NULL;

    *claim = (Claim){
        .holder = spec->name,
        .cpus = &spec->cpus,
        .rank = spec->restricted              ? RANK_MEMBER
                : spec->configured && is_auto ? RANK_SERVICE
                                              : RANK_ROOT,
        .owner = spec->owner,
        .is_public = spec->configured,
        .is_optional = is_auto || spec->events_from > 0,
        .may_pin = spec->pin && !spec->restricted,
    };
    const int r = counter_pool_acquire(columns->engine->pool, event, claim, error);
    if (r < 0 || !spec->strict || counter_status(claim->counter, &spec->cpus, &reason) == COUNTER_COUNTING ||
        (spec->events_from > 0 && strcmp(reason, REASON_CROWDED) == 0))
        return r;
    return error_set(error, EOPNOTSUPP, "not-counted", "cannot count %s: %s", event->name, reason);
}

/* Those that were named come first, and then those of `auto` in its order. */
static size_t turn_of(const Columns *columns, size_t index) {
    const size_t count = columns->events.count;
    const size_t from = columns->spec->events_from;

    return from > 0 ? (index + count - (from - 1) % count) % count : columns->events.items[index].auto_place;
}

int columns_acquire(Columns *columns, Error *error) {
    int r = 0;

    for (size_t turn = 0; turn < PROFILE_EVENTS_MAX; turn++)
        for (size_t i = 0; r >= 0 && i < columns->events.count; i++)
            if (turn_of(columns, i) == turn)
                r = acquire_one(columns, i, error);
    if (r >= 0 && columns->count == 0)
        r = lay_out(columns, error);
    if (r < 0)
        columns_release(columns);
    return MIN(r, 0);
}

unsigned columns_source(const Columns *columns, size_t event) {
    if (event > columns->events.count + TIME_WALL)
        return SOURCE_NONE;
    if (event >= columns->events.count)
        return SOURCE_CPU_TIME + (unsigned)(event - columns->events.count);
    const Counter *counter = columns->states[event].claim.counter;
    return counter && counter_index(counter) >= 0 ? (unsigned)counter_index(counter) : SOURCE_NONE;
}

void columns_configure(const Columns *columns, unsigned profile) {
    uint8_t sources[SOURCES_MAX] = {0};

    for (size_t event = 0; event < columns_event_count(columns); event++)
        if (column_is_read(columns->states[event].column))
            sources[columns->states[event].column] = (uint8_t)columns_source(columns, event);
    settings_set_sources(columns->engine->probe, profile, sources, columns->partners);
}

void columns_note_sums(Columns *columns, const RowSet *sites) {
    for (size_t event = 0; event < columns->events.count; event++)
        if (columns_is_unproven(columns, event))
            FOR_EACH_ROW(row, sites)
                columns->states[event].has_advanced |= row->columns[columns->states[event].column].raw > 0;
}

bool columns_is_unproven(const Columns *columns, size_t event) {
    const EventState *state = &columns->states[event];
    return state->claim.counter && state->column != COLUMN_NONE && !state->has_advanced &&
           counter_proof(state->claim.counter) == PROOF_NONE;
}

void columns_watch(Columns *columns, bool announce) {
    for (size_t event = 0; event < columns->events.count; event++) {
        EventState *state = &columns->states[event];
        const char *name = columns_event_name(columns, event);
        const char *reason = NULL;
        const CounterStatus status = columns_status(columns, event, &reason);
        const bool is_troubled = status != COUNTER_COUNTING;

        if (announce && is_troubled != state->is_troubled && is_troubled)
            engine_notice(columns->engine, LOG_WARNING, "profile %s: %s is %s: %s", columns->spec->name, name,
                          counter_status_name(status), reason);
        else if (announce && is_troubled != state->is_troubled)
            engine_notice(columns->engine, LOG_INFO, "profile %s: %s counts again", columns->spec->name,
                          name);
        state->is_troubled = is_troubled;
        if (is_troubled) {
            free(state->trouble);
            state->trouble = strdup(reason);
        }
    }
}

size_t columns_event_count(const Columns *columns) {
    return columns->events.count + TIME_COUNT;
}

int columns_of_event(const Columns *columns, size_t event) {
    return columns->states[event].column;
}

const char *columns_event_name(const Columns *columns, size_t event) {
    return event < columns->events.count ? columns->events.items[event].name
                                         : time_name((Time)(event - columns->events.count));
}

CounterStatus columns_status(const Columns *columns, size_t event, const char **ret_reason) {
    Counter *counter = columns->states[event].claim.counter;

    if (event >= columns->events.count) {
        *ret_reason = columns->spec->measure == MEASURE_NONE
                          ? "Measure=none samples only CPU time, so calls and means are unknown too"
                          : "this kernel was built without CONFIG_SCHED_INFO";
        return columns->states[event].column == COLUMN_NONE ? COUNTER_NOT_SUPPORTED : COUNTER_COUNTING;
    }
    if (!counter) {
        *ret_reason = "its counter could not be opened again after a reload that failed. Reload once more.";
        return COUNTER_NOT_COUNTED;
    }
    const CounterStatus status = counter_status(counter, &columns->spec->cpus, ret_reason);
    if (status > COUNTER_PARTIAL)
        return status;
    if (isnan(calibration_bias(&columns->engine->calibration, columns_source(columns, event))))
        *ret_reason =
            !probe_sees_counters_run(columns->engine->probe)
                ? "this kernel lacks bpf_perf_event_read_value(), and does not let the probe look at "
                  "counters instead"
                : "its bias could not be measured: another user of the PMU had the counter, or pmusysd's "
                  "cpuset has none of the CPUs where it counts";
    else if (columns_is_unproven(columns, event))
        *ret_reason =
            "it has never advanced. Either it has not occurred, or the CPU or a hypervisor ignores it";
    else
        return status;
    return COUNTER_NOT_COUNTED;
}

int columns_find(const Columns *columns, const char *name, size_t *ret_event, Error *error) {
    CLEANUP(buffer_done) Buffer all = {0};
    Nearest nearest = nearest_start(name);

    for (size_t event = 0; event < columns_event_count(columns); event++) {
        if (strcmp(columns_event_name(columns, event), name) == 0) {
            *ret_event = event;
            return 0;
        }
        nearest_offer(&nearest, columns_event_name(columns, event));
        buffer_printf(&all, "%s%s", event > 0 ? ", " : "", columns_event_name(columns, event));
    }
    return error_set(error, EINVAL, "unknown-event", "profile '%s' has no event '%.100s'%s; it has %s",
                     columns->spec->name, name, nearest_hint(&nearest), buffer_text(&all));
}

ReportAttr event_describe_attr(const Event *event, Report *report) {
    char config[24];

    snprintf(config, sizeof(config), "0x%" PRIx64, (uint64_t)event->attr.config);
    return (ReportAttr){event->attr.type, report_keep(report, config),
                        report_keep(report, *event->pmu ? event->pmu : NULL)};
}

void columns_describe(const Columns *columns, Report *report) {
    const Calibration *calibration = &columns->engine->calibration;

    for (size_t index = 0; index < columns_event_count(columns); index++) {
        const Event *event = index < columns->events.count ? &columns->events.items[index] : NULL;
        const unsigned source =
            columns->spec->measure == MEASURE_NONE ? SOURCE_NONE : columns_source(columns, index);
        const char *reason = NULL;
        const CounterStatus status = columns_status(columns, index, &reason);

        report->events[report->n_events++] = (ReportEvent){
            .name = report_keep(report, columns_event_name(columns, index)),
            .status = counter_status_name(status),
            .unit = event ? event_unit(event) : "ns",
            .meaning = event && status != COUNTER_NOT_SUPPORTED ? columns->states[index].meaning : NULL,
            .reason = status == COUNTER_COUNTING ? NULL : report_keep(report, reason),
            .attr = event ? event_describe_attr(event, report) : (ReportAttr){0},
            .counted = status <= COUNTER_PARTIAL,
            .bias = source == SOURCE_NONE ? NAN : calibration_bias(calibration, source),
            .bias_cold = source == SOURCE_NONE ? NAN : calibration_bias_cold(calibration, source),
            .bias_switch = source == SOURCE_NONE ? NAN : calibration_bias_switch(calibration, source),
        };
    }
}
