#pragma once

#include "daemon/bpf/calibration/calibration.h"
#include "daemon/profile/host.h"
#include "daemon/stacks/sampler.h"
#include "lib/report/report.h"

/* Is told what happens in the background and an operator should know, at a syslog(3) priority. */
typedef void (*NoticeHandler)(int priority, const char *message);

/* What all profiles share. */
typedef struct Engine {
    Probe *probe;
    CounterPool *pool;
    Calibration calibration;
    Cgroups *cgroups;
    Sampler *sampler;
    Host host;
    NoticeHandler notice;
    unsigned other_tracers;
} Engine;

/* After a failure the engine still needs engine_done(). */
int engine_init(Engine *engine, NoticeHandler notice, Error *error);
void engine_done(Engine *engine);
/* The hot tracepoints are attached only while a profile counts calls. */
int engine_attach(Engine *engine, Error *error);
void engine_detach(Engine *engine);

PRINTF_LIKE(3, 4) void engine_notice(const Engine *engine, int priority, const char *format, ...);
/* Adds what a reader of any profile should know. */
void engine_add_warnings(const Engine *engine, Report *report);
