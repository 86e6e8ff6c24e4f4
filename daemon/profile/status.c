/* What /v1/status says of the measuring. */

#include "daemon/profile/set.h"
#include "lib/util/file.h"

static void write_counter(Counter *counter, bool show_holders, JsonWriter *writer) {
    CLEANUP(string_list_done) StringList holders = {0};
    const Event *event = counter_event(counter);
    const char *reason = NULL;
    const CounterStatus status = counter_status(counter, &(IdList){0}, &reason);

    jw_object_begin(writer, NULL);
    jw_string(writer, "name", event->name);
    event_write_attr(event->attr.type, event->attr.config, event->pmu, writer);
    jw_string(writer, "status", counter_status_name(status));
    if (status != COUNTER_COUNTING)
        jw_string(writer, "reason", reason);
    if (show_holders && counter_holders(counter, &holders) >= 0)
        write_strings(writer, "holders", &holders);
    jw_object_end(writer);
}

static void write_memory(const ProfileSet *set, JsonWriter *writer) {
    AUTO_FREE char *pages = NULL;
    uint64_t bytes = probe_bytes(set->engine.probe);

    for (size_t i = 0; i < set->count; i++)
        bytes += arena_bytes(set->profiles[i]->arena) + breakdown_bytes(&set->profiles[i]->breakdown);
    jw_object_begin(writer, "memory");
    jw_uint(writer, "maps_bytes", bytes);
    if (file_read_line("/proc/self/statm", &pages) == 0 && strchr(pages, ' '))
        jw_uint(writer, "resident_bytes", strtoull(strchr(pages, ' '), NULL, 10) * (uint64_t)getpagesize());
    else
        jw_null(writer, "resident_bytes");
    jw_object_end(writer);
}

void profile_set_write_status(ProfileSet *set, bool show_holders, JsonWriter *writer) {
    CLEANUP(string_list_done) StringList warnings = {0};

    host_write(&set->engine.host, writer);
    jw_array_begin(writer, "counters");
    for (unsigned i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counter_pool_at(set->engine.pool, i))
            write_counter(counter_pool_at(set->engine.pool, i), show_holders, writer);
    jw_array_end(writer);
    governor_write(&set->governor, writer);
    write_memory(set, writer);
    writer->buffer->failed |= engine_add_warnings(&set->engine, &warnings) < 0;
    write_strings(writer, "warnings", &warnings);
}

void lost_write(const ReportLost *lost, JsonWriter *writer) {
    jw_object_begin(writer, "lost");
    jw_uint(writer, "unpaired", lost->unpaired);
    jw_uint(writer, "table_full", lost->table_full);
    jw_uint(writer, "probe_misses", lost->probe_misses);
    jw_object_end(writer);
}

static void write_progress(const Profile *profile, JsonWriter *writer) {
    const ReportLost lost = profile_lost(profile);
    double calls = 0;
    double measured = 0;

    FOR_EACH_ROW(row, &profile->ledger.rows)
        if (row->key.kind == 0 && row->key.slot < SYSCALL_SLOTS) {
            calls += row->count.calls;
            measured += row->measured;
        }
    jw_whole(writer, "calls", calls);
    jw_whole(writer, "measured", measured);
    jw_uint(writer, "rows", breakdown_live_rows(&profile->breakdown));
    jw_uint(writer, "max_rows", profile->spec.max_rows);
    jw_uint(writer, "marks", profile->marks.count);
    lost_write(&lost, writer);
}

void profile_write_status(Profile *profile, bool shows_who, JsonWriter *writer) {
    CLEANUP(string_list_done) StringList warnings = {0};
    CLEANUP(buffer_done) Buffer scope = {0};
    const ProfileSpec *spec = &profile->spec;
    char measure[12];
    IsoTime start;

    scope_describe(&profile->scope, shows_who, &scope);
    writer->buffer->failed |=
        profile_read(profile, LEDGER_ALL) < 0 || profile_add_warnings(profile, &warnings) < 0;

    jw_string(writer, "name", spec->name);
    jw_bool(writer, "configured", spec->configured);
    jw_uint(writer, "owner", spec->owner);
    jw_string(writer, "instance", profile->instance);
    jw_string(writer, "start", iso_time(profile->start.realtime_ns, &start));
    jw_double(writer, "seconds", ns_to_seconds(monotonic_ns() - profile->start.monotonic_ns));
    jw_object_begin(writer, "scope");
    jw_string(writer, "description", buffer_text(&scope));
    if (spec->syscalls)
        jw_string(writer, "syscalls", syscall_set_text(spec->syscalls));
    jw_object_end(writer);
    jw_string(writer, "measure", profile_measure_text(profile, measure));
    jw_array_begin(writer, "by");
    for (Key key = 0; key < KEY_COUNT; key++)
        if (spec_keys(spec) & KEY_BIT(key))
            jw_string(writer, NULL, key_name(key));
    jw_array_end(writer);
    columns_write(&profile->columns, writer);
    write_progress(profile, writer);
    write_strings(writer, "warnings", &warnings);
}
