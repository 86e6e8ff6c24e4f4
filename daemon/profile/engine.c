#include "daemon/profile/engine.h"

#include <stdarg.h>

#include "daemon/bpf/sites.h"
#include "daemon/bpf/tracepoints.h"

int engine_init(Engine *engine, NoticeHandler notice, Error *error) {
    engine->notice = notice;
    host_read(&engine->host);

    int r = probe_load(&engine->probe, error);
    if (r < 0)
        return r;
    sites_init(engine->probe);
    if (cgroups_new(engine->probe, &engine->cgroups) < 0)
        return error_no_memory(error);
    r = trial_init(engine->probe, error);
    if (r == 0)
        r = tracepoints_attach_rare(engine->probe, error);
    if (r == 0)
        r = counter_pool_new(probe_sink(engine->probe), &engine->pool, error);
    if (r == 0)
        r = sampler_new(engine->probe, engine->cgroups, &engine->sampler, error);
    engine->calibration.probe = engine->probe;
    engine->calibration.pool = engine->pool;
    return r;
}

void engine_done(Engine *engine) {
    if (engine->sampler)
        sampler_free(engine->sampler);
    counter_pool_freep(&engine->pool);
    probe_freep(&engine->probe);
    if (engine->cgroups)
        cgroups_free(engine->cgroups);
}

int engine_attach(Engine *engine, Error *error) {
    return tracepoints_are_attached(engine->probe)
               ? 0
               : trial_attach(engine->probe, &engine->calibration.cost, error);
}

void engine_detach(Engine *engine) {
    tracepoints_detach(engine->probe);
    engine->calibration = (Calibration){.probe = engine->probe, .pool = engine->pool};
    engine->other_tracers = 0;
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

void engine_add_warnings(const Engine *engine, Report *report) {
    if (engine->other_tracers > 0)
        report_add_text(report, &report->warnings,
                        "Another tracer is attached to sys_enter, sys_exit or sched_switch. What it spends "
                        "on a call may be charged to that call; 'bpftool link' and 'bpftool perf' show who.");
}
