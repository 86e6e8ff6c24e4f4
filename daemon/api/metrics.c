/* The format wants all samples of one metric together, so every profile is read first, and the metrics
 * are then written one after another, each over all profiles. */

#include "daemon/api/metrics.h"

#include <math.h>
#include <string.h>

#include "daemon/containers/identity.h"
#include "daemon/containers/name.h"
#include "daemon/report/account.h"
#include "daemon/report/build.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

typedef struct Series {
    char *labels;
    ReportRow *row;
} Series;

typedef struct Reading {
    Report *report;
    Series *series;
    size_t n_series;
    Buffer errnos; /* a line for each sample, with no metric's name */
    double account[ACCOUNT_PARTS];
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
        buffer_done(&reading->errnos);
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

static void add_syscall_labels(Buffer *labels, const Profile *profile, const ReportRow *row) {
    add_label(labels, "{profile", profile->spec.name);
    add_label(labels, ",syscall", row_syscall(row));
    add_label(labels, ",abi", row->abi);
}

/* Only Kubernetes' names, and paths, have a '/'. */
static void add_container_labels(Buffer *labels, const char *container) {
    char namespace[CONTAINER_NAME_SIZE];

    add_label(labels, ",container", container);
    snprintf(namespace, sizeof(namespace), "%s", container ? container : "");
    char *pod = strchr(namespace, '/');
    if (!pod || pod == namespace)
        return;
    *pod++ = '\0';
    *strchrnul(pod, '/') = '\0';
    add_label(labels, ",namespace", namespace);
    add_label(labels, ",pod", pod);
}

/* When calls are sampled, an errno's part of the errors is an estimate, which can fall. */
static int take_errnos(Reading *reading, Profile *profile, const Report *by_syscall, Error *error) {
    CLEANUP(buffer_done) Buffer labels = {0};
    const RowList *rows = &by_syscall->rows;

    for (const ReportRow *row = rows->items; row < rows->items + rows->count; row++)
        for (size_t i = 0; i < row->n_errnos; i++) {
            buffer_clear(&labels);
            add_syscall_labels(&labels, profile, row);
            add_label(&labels, ",errno", row->errnos[i].name);

            const RowKey key = {.thread = identity_of(buffer_text(&labels)), .flags = ROW_SERIES};
            Level *level = labels.failed ? NULL : high_water_at(&profile->high_water, &key, monotonic_ns());
            if (!level)
                return error_no_memory(error);
            buffer_printf(&reading->errnos, "%s} %.0f\n", buffer_text(&labels),
                          level_raise(&level->errors, row->errnos[i].calls));
        }
    return reading->errnos.failed ? error_no_memory(error) : 0;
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
        ReportRow *sum = reading->series[kept - 1].row;
        sum->calls += next->row->calls;
        sum->errors += next->row->errors;
        for (size_t event = 0; event < reading->report->n_events; event++)
            sum->values[event].total += next->row->values[event].total;
        free(next->labels);
    }
    reading->n_series = kept;
}

static int reading_take(Reading *reading, Profile *profile, Error *error) {
    const ProfileSpec *spec = &profile->spec;
    const ReportQuery query = {
        .viewer.anonymous = true,
        .by = {.items = {KEY_SYSCALL, KEY_CGROUP, KEY_CONTAINER}, .count = spec->cgroup_labels ? 3 : 1},
        .as_series = spec->cgroup_labels,
    };
    CLEANUP(report_freep) Report *by_syscall = NULL;

    int r = report_build(profile, &query, &reading->report, error);
    if (r == 0 && spec->cgroup_labels)
        r = report_build(profile, &(ReportQuery){.viewer.anonymous = true}, &by_syscall, error);
    if (r == 0)
        r = take_errnos(reading, profile, by_syscall ? by_syscall : reading->report, error);
    if (r < 0)
        return r;

    account_sampled(profile, reading->account);
    const RowList *rows = &reading->report->rows;
    reading->series = calloc(rows->count + 1, sizeof(Series));
    if (!reading->series)
        return error_no_memory(error);

    for (ReportRow *row = rows->items; row < rows->items + rows->count; row++) {
        if (row->calls == 0)
            continue;

        Buffer labels = {0};
        add_syscall_labels(&labels, profile, row);
        if (spec->cgroup_labels) {
            add_label(&labels, ",cgroup", row->keys[KEY_CGROUP].text);
            add_container_labels(&labels, row->keys[KEY_CONTAINER].text);
        }

        Series *series = &reading->series[reading->n_series];
        *series = (Series){.labels = buffer_take(&labels), .row = row};
        if (!series->labels)
            return error_no_memory(error);
        reading->n_series++;
    }
    reading_merge_equals(reading);
    return 0;
}

static void write_calls(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t i = 0; i < reading->n_series && report_counts_calls(reading->report); i++)
        buffer_printf(buffer, "%s%s} %.0f\n", name, reading->series[i].labels, reading->series[i].row->calls);
}

static void write_errors(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t i = 0; i < reading->n_series && report_counts_calls(reading->report); i++)
        buffer_printf(buffer, "%s%s} %.0f\n", name, reading->series[i].labels,
                      reading->series[i].row->errors);
}

static void write_errnos(const char *name, const Reading *reading, Buffer *buffer) {
    for (const char *line = buffer_text(&reading->errnos); *line; line = strchr(line, '\n') + 1) {
        buffer_add(buffer, name);
        buffer_add_bytes(buffer, line, strcspn(line, "\n") + 1);
    }
}

/* A call that costs less than the error of the bias can have a net total below zero; a counter cannot. */
static double as_counter(double total) {
    return total > 0 ? total : 0;
}

static void write_seconds(const char *name, const Reading *reading, Time time, Buffer *buffer) {
    const size_t event = reading->report->n_events - TIME_COUNT + time;

    for (size_t i = 0; i < reading->n_series; i++) {
        const Series *series = &reading->series[i];
        if (!isnan(series->row->values[event].total))
            buffer_printf(buffer, "%s%s} %.9f\n", name, series->labels,
                          as_counter(series->row->values[event].total) / (double)NS_PER_SECOND);
    }
}

static void write_cpu_seconds(const char *name, const Reading *reading, Buffer *buffer) {
    write_seconds(name, reading, TIME_CPU, buffer);
}

static void write_wall_seconds(const char *name, const Reading *reading, Buffer *buffer) {
    write_seconds(name, reading, TIME_WALL, buffer);
}

static void write_blocked_seconds(const char *name, const Reading *reading, Buffer *buffer) {
    write_seconds(name, reading, TIME_BLOCKED, buffer);
}

static void write_runnable_seconds(const char *name, const Reading *reading, Buffer *buffer) {
    write_seconds(name, reading, TIME_RUNNABLE, buffer);
}

static void write_events(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event + TIME_COUNT < reading->report->n_events; event++) {
        if (!reading->report->events[event].counted)
            continue;
        for (size_t i = 0; i < reading->n_series; i++) {
            const Series *series = &reading->series[i];
            if (isnan(series->row->values[event].total))
                continue;
            buffer_printf(buffer, "%s%s", name, series->labels);
            add_label(buffer, ",event", reading->report->events[event].name);
            buffer_printf(buffer, "} %.0f\n", as_counter(series->row->values[event].total));
        }
    }
}

static void begin_event_sample(const char *name, const Reading *reading, size_t event, Buffer *buffer) {
    buffer_add(buffer, name);
    add_label(buffer, "{profile", reading->report->profile);
    add_label(buffer, ",event", reading->report->events[event].name);
}

static void write_event_up(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event < reading->report->n_events; event++) {
        if (!report_counts_calls(reading->report) && !reading->report->events[event].counted)
            continue;
        begin_event_sample(name, reading, event, buffer);
        buffer_printf(buffer, "} %d\n", !reading->report->events[event].reason);
    }
}

static void write_event_status(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event < reading->report->n_events; event++) {
        begin_event_sample(name, reading, event, buffer);
        add_label(buffer, ",status", reading->report->events[event].status);
        buffer_add(buffer, "} 1\n");
    }
}

static void write_event_bias(const char *name, const Reading *reading, Buffer *buffer) {
    for (size_t event = 0; event < reading->report->n_events; event++) {
        if (!reading->report->events[event].counted || isnan(reading->report->events[event].bias))
            continue;
        begin_event_sample(name, reading, event, buffer);
        buffer_printf(buffer, "} %.6g\n", reading->report->events[event].bias);
    }
}

static void write_lost(const char *name, const Reading *reading, Buffer *buffer) {
    const ReportLost *lost = &reading->report->lost;
    const struct {
        const char *reason;
        double count;
    } losses[] = {
        {"unpaired", lost->unpaired},
        {"table_full", lost->table_full},
        {"probe_misses", lost->probe_misses},
    };

    for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
        buffer_add(buffer, name);
        add_label(buffer, "{profile", reading->report->profile);
        buffer_printf(buffer, ",reason=\"%s\"} %.0f\n", losses[i].reason, losses[i].count);
    }
}

static void write_account(const char *name, const Reading *reading, Buffer *buffer) {
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++) {
        if (isnan(reading->account[part]))
            continue;
        buffer_add(buffer, name);
        add_label(buffer, "{profile", reading->report->profile);
        buffer_printf(buffer, ",part=\"%s\"} %.9f\n", account_part_name(part),
                      reading->account[part] / (double)NS_PER_SECOND);
    }
}

static const Metric metrics[] = {
    {"pmusys_syscall_calls_total", "counter", "Syscalls entered.", write_calls},
    {"pmusys_syscall_errors_total", "counter", "Syscalls that returned an errno.", write_errors},
    {"pmusys_syscall_errnos_total", "counter",
     "Syscalls that returned this errno. An estimate where calls are sampled.", write_errnos},
    {"pmusys_syscall_cpu_seconds_total", "counter", "Time on a CPU inside syscalls, net of bias.",
     write_cpu_seconds},
    {"pmusys_syscall_wall_seconds_total", "counter", "Time inside syscalls, waiting included, net of bias.",
     write_wall_seconds},
    {"pmusys_syscall_blocked_seconds_total", "counter", "Time asleep inside syscalls.",
     write_blocked_seconds},
    {"pmusys_syscall_runnable_seconds_total", "counter", "Time waiting for a CPU inside syscalls.",
     write_runnable_seconds},
    {"pmusys_syscall_events_total", "counter",
     "Events inside syscalls, net of bias. Absent where not counted.", write_events},
    {"pmusys_account_cpu_seconds_total", "counter",
     "The scope's CPU time by part, from stack samples. Absent for a part that they cannot see.",
     write_account},
    {"pmusys_event_up", "gauge", "1 while the event is counted on every CPU of the profile, else 0.",
     write_event_up},
    {"pmusys_event_status", "gauge", "1 for the event's present status.", write_event_status},
    {"pmusys_event_bias", "gauge",
     "The probe's overhead, subtracted from each call: events, or ns for times.", write_event_bias},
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
    for (size_t i = 0; i < set->count; i++) {
        Profile *profile = set->profiles[i];
        if (!profile->spec.configured)
            continue;
        const int r = reading_take(&scrape.readings[scrape.count++], profile, error);
        if (r < 0)
            return r;
    }

    write_host(&set->engine.host, buffer);
    for (const Metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics); metric++) {
        buffer_printf(buffer, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                      metric->type);
        for (size_t i = 0; i < scrape.count; i++)
            metric->write(metric->name, &scrape.readings[i], buffer);
    }
    return buffer->failed ? error_no_memory(error) : 0;
}
