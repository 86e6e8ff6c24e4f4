#pragma once

#include "daemon/bpf/calibration.h"
#include "daemon/profile/cgroups.h"
#include "daemon/profile/host.h"

/* What all profiles share. */
typedef struct Engine {
    Probe *probe;
    CounterPool *pool;
    Calibration calibration;
    Cgroups *cgroups;
    Host host;
    NoticeHandler notice;
    unsigned other_tracers;
    uint32_t serial; /* of the newest profile */
    int64_t clock_offset_ns;
} Engine;

/* After a failure the engine still needs engine_done(). */
int engine_init(Engine *engine, NoticeHandler notice, Error *error);
void engine_done(Engine *engine);

/* The time by the probe's clock, which a time namespace does not shift. */
uint64_t engine_now_ns(const Engine *engine);

PRINTF_LIKE(3, 4) void engine_notice(const Engine *engine, int priority, const char *format, ...);
/* Adds what a reader of any profile should know. */
int engine_add_warnings(const Engine *engine, StringList *warnings);

PRINTF_LIKE(2, 3) int string_list_printf(StringList *list, const char *format, ...);
void write_strings(JsonWriter *writer, const char *key, const StringList *list);
