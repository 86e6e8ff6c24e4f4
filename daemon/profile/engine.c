#include "daemon/profile/engine.h"

#include <stdarg.h>

#include "daemon/bpf/clock.h"
#include "lib/util/clock.h"

int engine_init(Engine *engine, NoticeHandler notice, Error *error) {
    engine->notice = notice;
    host_read(&engine->host);
    if (cgroups_new(&engine->cgroups) < 0)
        return error_no_memory(error);

    int r = probe_load(&engine->probe, error);
    if (r == 0)
        r = probe_clock_offset(&engine->clock_offset_ns, error);
    if (r == 0)
        r = trial_attach(engine->probe, &engine->calibration.cost, error);
    if (r == 0)
        r = counter_pool_new(probe_sink(engine->probe), &engine->pool, error);
    engine->calibration.probe = engine->probe;
    engine->calibration.pool = engine->pool;
    return r;
}

void engine_done(Engine *engine) {
    counter_pool_freep(&engine->pool);
    probe_freep(&engine->probe);
    if (engine->cgroups)
        cgroups_free(engine->cgroups);
}

uint64_t engine_now_ns(const Engine *engine) {
    return monotonic_ns() + (uint64_t)engine->clock_offset_ns;
}

void engine_notice(const Engine *engine, int priority, const char *format, ...) {
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (engine->notice)
        engine->notice(priority, message);
}

int engine_add_warnings(const Engine *engine, StringList *warnings) {
    if (engine->other_tracers == 0)
        return 0;
    return string_list_add(
        warnings, "Another tracer is attached to sys_enter, sys_exit or sched_switch. What it spends "
                  "on a call may be charged to that call; 'bpftool link' and 'bpftool perf' show who.");
}

int string_list_printf(StringList *list, const char *format, ...) {
    AUTO_FREE char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    return text ? string_list_add(list, text) : -ENOMEM;
}

void write_strings(JsonWriter *writer, const char *key, const StringList *list) {
    jw_array_begin(writer, key);
    for (size_t i = 0; i < list->count; i++)
        jw_string(writer, NULL, list->items[i]);
    jw_array_end(writer);
}
