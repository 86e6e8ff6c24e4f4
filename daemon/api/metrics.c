/* The format wants all samples of one metric together, so every profile is read first, and the metrics
 * are then written one after another, each over all profiles. */

#include "daemon/api/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/profile/host.h"
#include "daemon/profile/report.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

/* cpu-time and wall-time, which end a report's events and have metrics of their own. */
#define TIME_EVENTS 2

typedef struct Series {
    char *labels;
    uint64_t calls;
    uint64_t errors;
    double totals[REPORT_EVENTS_MAX];
} Series;

typedef struct Reading {
    const char *profile;
    Report *report;
    const ReportEvent *events;
    size_t n_events;
    Series *series;
    size_t n_series;
} Reading;

typedef struct Scrape {
    Reading readings[PROFILES_MAX];
    size_t count;
} Scrape;

typedef struct Metric {
    const char *name;
    const char *type;
    const char *help;
    void (*write)(const char *name, const Reading *reading, Buffer *buffer);
} Metric;

static void scrape_done(Scrape *scrape) {
    for (size_t i = 0; i < scrape->count; i++) {
        Reading *reading = &scrape->readings[i];
        for (size_t j = 0; j < reading->n_series; j++)
            free(reading->series[j].labels);
        free(reading->series);
        report_freep(&reading->report);
    }
}

/* `prefix` is the label's name, with the comma or brace before it. One byte that is not UTF-8 would make
 * Prometheus drop the whole scrape, and a label goes on to other people's terminals. */
static void add_label(Buffer *buffer, const char *prefix, const char *value) {
    CLEANUP(buffer_done) Buffer inert = {0};
    text_add_inert(&inert, value ? value : "");
    buffer->failed |= inert.failed;

    buffer_printf(buffer, "%s=\"", prefix);
    for (const char *next = buffer_text(&inert); *next != '\0'; next++) {
        if (*next == '"' || *next == '\\')
            buffer_add(buffer, "\\");
        buffer_add_bytes(buffer, next, 1);
    }
    buffer_add(buffer, "\"");
}

static int series_compare(const void *a, const void *b) {
    return strcmp(((const Series *)a)->labels, ((const Series *)b)->labels);
}

/* Two cgroups can read the same once their names are made inert, and a series may stand only once. */
static void reading_merge_equals(Reading *reading) {
    qsort(reading->series, reading->n_series, sizeof(Series), series_compare);

    size_t kept = 0;
    for (size_t i = 0; i < reading->n_series; i++) {
        const Series *next = &reading->series[i];
        if (kept == 0 || series_compare(&reading->series[kept - 1], next) != 0) {
            reading->series[kept++] = *next;
            continue;
        }
        Series *sum = &reading->series[kept - 1];
        sum->calls += next->calls;
        sum->errors += next->errors;
        for (size_t event = 0; event < reading->n_events; event++)
            sum->totals[event] += next->totals[event];
        free(next->labels);
    }
    reading->n_series = kept;
}

static int reading_take(Reading *reading, Profile *profile, Error *error) {
    const ProfileSpec *spec = profile_spec(profile);
    const ReportQuery query = {
        .viewer.anonymous = true,
        .by = {.items = {KEY_SYSCALL, KEY_CGROUP}, .count = spec->cgroup_labels ? 2 : 1},
    };
    const int r = report_build(profile, &query, &reading->report, error);
    if (r < 0)
        return r;

    const size_t n_rows = report_row_count(reading->report);
    reading->profile = spec->name;
    reading->n_events = report_events(reading->report, &reading->events);
    reading->series = calloc(n_rows + 1, sizeof(Series));
    if (!reading->series)
        return error_no_memory(error);

    for (size_t i = 0; i < n_rows; i++) {
        const ReportLine line = report_line(reading->report, i);
        if (line.calls == 0)
            continue;

        Buffer labels = {0};
        add_label(&labels, "{profile", spec->name);
        add_label(&labels, ",syscall", line.syscall);
        add_label(&labels, ",abi", line.abi);
        if (spec->cgroup_labels)
            add_label(&labels, ",cgroup", line.cgroup);

        Series *series = &reading->series[reading->n_series];
        *series = (Series){.labels = buffer_take(&labels), .calls = line.calls, .errors = line.errors};
        if (!series->labels)
            return error_no_memory(error);
        memcpy(series->totals, line.totals, sizeof(series->totals));
        reading->n_series++;
    }
    reading_merge_equals(reading);
    return 0;
}

static void write_calls(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t i = 0; i < reading->n_series; i++)
        buffer_printf(buffer, "%s%s} %" PRIu64 "\n", name, reading->series[i].labels,
                      reading->series[i].calls);
}

static void write_errors(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t i = 0; i < reading->n_series; i++)
        buffer_printf(buffer, "%s%s} %" PRIu64 "\n", name, reading->series[i].labels,
                      reading->series[i].errors);
}

/* A call that costs less than the doubt in the bias can have a net total below zero; a counter cannot. */
static double as_counter(double total) {
    return total > 0 ? total : 0;
}

static void write_seconds(const char *name, const Reading *reading, size_t event, Buffer *buffer) {
    for (size_t i = 0; i < reading->n_series; i++) {
        const Series *series = &reading->series[i];
        if (!isnan(series->totals[event]))
            buffer_printf(buffer, "%s%s} %.9f\n", name, series->labels,
                          as_counter(series->totals[event]) / (double)NS_PER_SECOND);
    }
}

static void write_cpu_seconds(const char *name, const Reading *reading, Buffer *buffer) {
    write_seconds(name, reading, reading->n_events - TIME_EVENTS, buffer);
}

static void write_wall_seconds(const char *name, const Reading *reading, Buffer *buffer) {
    write_seconds(name, reading, reading->n_events - 1, buffer);
}

static bool event_counts(const ReportEvent *event) {
    return event->status == COUNTER_COUNTING || event->status == COUNTER_PARTIAL;
}

static void write_events(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event + TIME_EVENTS < reading->n_events; event++) {
        if (!event_counts(&reading->events[event]))
            continue;
        for (size_t i = 0; i < reading->n_series; i++) {
            const Series *series = &reading->series[i];
            if (isnan(series->totals[event]))
                continue;
            buffer_printf(buffer, "%s%s", name, series->labels);
            add_label(buffer, ",event", reading->events[event].name);
            buffer_printf(buffer, "} %.0f\n", as_counter(series->totals[event]));
        }
    }
}

static void begin_event_sample(const char *name, const Reading *reading, size_t event, Buffer *buffer) {
    buffer_add(buffer, name);
    add_label(buffer, "{profile", reading->profile);
    add_label(buffer, ",event", reading->events[event].name);
}

static void write_event_up(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event < reading->n_events; event++) {
        begin_event_sample(name, reading, event, buffer);
        buffer_printf(buffer, "} %d\n", reading->events[event].status == COUNTER_COUNTING);
    }
}

static void write_event_status(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event < reading->n_events; event++) {
        begin_event_sample(name, reading, event, buffer);
        add_label(buffer, ",status", counter_status_name(reading->events[event].status));
        buffer_add(buffer, "} 1\n");
    }
}

static void write_event_bias(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event < reading->n_events; event++) {
        if (!event_counts(&reading->events[event]) || isnan(reading->events[event].bias))
            continue;
        begin_event_sample(name, reading, event, buffer);
        buffer_printf(buffer, "} %.6g\n", reading->events[event].bias);
    }
}

static void write_lost(const char *name, const Reading *reading, Buffer *buffer) {
    const ReportLost lost = report_lost(reading->report);
    const struct {
        const char *reason;
        uint64_t count;
    } losses[] = {
        {"unpaired", lost.unpaired},
        {"table_full", lost.table_full},
        {"probe_misses", lost.probe_misses},
    };

    for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
        buffer_add(buffer, name);
        add_label(buffer, "{profile", reading->profile);
        buffer_printf(buffer, ",reason=\"%s\"} %" PRIu64 "\n", losses[i].reason, losses[i].count);
    }
}

static const Metric metrics[] = {
    {"pmusys_syscall_calls_total", "counter", "Syscalls entered.", write_calls},
    {"pmusys_syscall_errors_total", "counter", "Syscalls that returned an errno.", write_errors},
    {"pmusys_syscall_cpu_seconds_total", "counter", "Time on a CPU inside syscalls, net of bias.",
     write_cpu_seconds},
    {"pmusys_syscall_wall_seconds_total", "counter", "Time inside syscalls, waiting included, net of bias.",
     write_wall_seconds},
    {"pmusys_syscall_events_total", "counter",
     "Events inside syscalls, net of bias. Absent where not counted.", write_events},
    {"pmusys_event_up", "gauge", "1 while the event is counted on every CPU of the profile, else 0.",
     write_event_up},
    {"pmusys_event_status", "gauge", "1 for the event's present status.", write_event_status},
    {"pmusys_event_bias", "gauge", "The probe's own cost, taken off each call: events, or ns for times.",
     write_event_bias},
    {"pmusys_lost_total", "counter", "Measurements that were lost, by reason.", write_lost},
};

static void write_host(const Host *host, Buffer *buffer) {
    buffer_add(buffer, "# HELP pmusys_host_info The machine, and the version of pmusysd.\n"
                       "# TYPE pmusys_host_info gauge\n"
                       "pmusys_host_info");
    add_label(buffer, "{kernel", host->kernel);
    add_label(buffer, ",arch", host->arch);
    add_label(buffer, ",cpu", host->cpu);
    add_label(buffer, ",version", PMUSYS_VERSION);
    buffer_add(buffer, "} 1\n");
}

int metrics_write(ProfileSet *set, Buffer *buffer, Error *error) {
    CLEANUP(scrape_done) Scrape scrape = {0};
    for (size_t i = 0; i < profile_set_count(set); i++) {
        Profile *profile = profile_set_at(set, i);
        if (!profile_spec(profile)->configured)
            continue;
        const int r = reading_take(&scrape.readings[scrape.count++], profile, error);
        if (r < 0)
            return r;
    }

    write_host(profile_set_host(set), buffer);
    for (const Metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics); metric++) {
        buffer_printf(buffer, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                      metric->type);
        for (size_t i = 0; i < scrape.count; i++)
            metric->write(metric->name, &scrape.readings[i], buffer);
    }
    return buffer->failed ? error_no_memory(error) : 0;
}
