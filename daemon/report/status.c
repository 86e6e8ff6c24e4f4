#include "daemon/report/status.h"

#include <math.h>

#include "daemon/bpf/sites.h"
#include "daemon/bpf/tracepoints.h"
#include "daemon/report/losses.h"
#include "lib/report/write.h"
#include "lib/util/file.h"

static void write_counter(Counter *counter, bool show_holders, Report *scratch, JsonWriter *writer) {
    CLEANUP(string_list_done) StringList holders = {0};
    const Event *event = counter_event(counter);
    const ReportAttr attr = event_describe_attr(event, scratch);
    const char *reason = NULL;
    const CounterStatus status = counter_status(counter, &(IdList){0}, &reason);

    jw_object_begin(writer, NULL);
    jw_string(writer, "name", event->name);
    report_write_attr(&attr, writer);
    jw_string(writer, "status", counter_status_name(status));
    if (status != COUNTER_COUNTING)
        jw_string(writer, "reason", reason);
    if (show_holders && counter_holders(counter, &holders) >= 0)
        report_write_texts("holders", &(TextList){(const char **)holders.items, holders.count}, writer);
    jw_object_end(writer);
}

static void write_memory(const ProfileSet *set, JsonWriter *writer) {
    AUTO_FREE char *pages = NULL;
    uint64_t bytes = probe_bytes(set->engine.probe);

    for (size_t i = 0; i < set->count; i++)
        bytes += stats_map_bytes(set->profiles[i]->stats) + breakdown_bytes(&set->profiles[i]->breakdown);
    jw_object_begin(writer, "memory");
    jw_uint(writer, "maps_bytes", bytes);
    if (file_read_line("/proc/self/statm", &pages) == 0 && strchr(pages, ' '))
        jw_uint(writer, "resident_bytes", strtoull(strchr(pages, ' '), NULL, 10) * (uint64_t)getpagesize());
    else
        jw_null(writer, "resident_bytes");
    jw_object_end(writer);
}

void status_write_set(ProfileSet *set, bool show_holders, JsonWriter *writer) {
    CLEANUP(report_freep) Report *report = report_new();
    const ReportHost host = host_describe(&set->engine.host);

    writer->buffer->failed |= !report;
    if (!report)
        return;
    report_write_host(&host, writer);
    jw_string(writer, "attachment", tracepoints_attachment(set->engine.probe));
    jw_array_begin(writer, "counters");
    for (unsigned i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counter_pool_at(set->engine.pool, i))
            write_counter(counter_pool_at(set->engine.pool, i), show_holders, report, writer);
    jw_array_end(writer);
    policy_write(&set->policy, writer);
    write_memory(set, writer);
    engine_add_warnings(&set->engine, report);
    report_write_texts("warnings", &report->warnings, writer);
    writer->buffer->failed |= report->out_of_memory;
}

static void write_progress(const Profile *profile, JsonWriter *writer) {
    const Losses losses = profile_losses(profile);
    const ReportLost lost = losses_between(NULL, &losses);
    double calls = profile_counts_calls(profile) ? 0 : NAN;
    double measured = calls;

    FOR_EACH_ROW(row, &profile->totals.rows)
        if (row->key.flags == 0 && site_kind(row->key.site) == SITE_SYSCALL) {
            calls += row->count.calls;
            measured += row->measured;
        }
    jw_whole(writer, "calls", calls);
    jw_whole(writer, "measured", measured);
    jw_uint(writer, "rows", breakdown_live_rows(&profile->breakdown));
    jw_uint(writer, "max_rows", profile->spec.max_rows);
    jw_uint(writer, "marks", profile->marks.count);
    report_write_lost(&lost, writer);
}

void status_write_profile(Profile *profile, bool shows_who, JsonWriter *writer) {
    CLEANUP(report_freep) Report *report = report_new();
    const ProfileSpec *spec = &profile->spec;
    IsoTime start;

    writer->buffer->failed |= !report || profile_read(profile, TOTALS_ALL) < 0;
    if (!report)
        return;
    profile_describe(profile, shows_who, report);
    FOR_EACH_KEY(key, profile->keys)
        key_list_add(&report->by, key);

    jw_string(writer, "name", spec->name);
    jw_bool(writer, "configured", spec->configured);
    jw_uint(writer, "owner", spec->owner);
    jw_string(writer, "instance", profile->instance);
    jw_string(writer, "start", iso_time(profile->start.realtime_ns, &start));
    jw_double(writer, "seconds", ns_to_seconds(monotonic_ns() - profile->start.monotonic_ns));
    jw_string(writer, "measure", report->measure);
    report_write_subject(report, writer);
    write_progress(profile, writer);
    report_write_texts("warnings", &report->warnings, writer);
    writer->buffer->failed |= report->out_of_memory;
}
