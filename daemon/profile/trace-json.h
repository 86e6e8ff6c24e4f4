#pragma once

/* A trace's records as lines of JSON. It needs nothing of the profile, which a trace may outlive. */

#include "daemon/bpf/probe.h"
#include "lib/report/report.h"
#include "lib/util/clock.h"

typedef struct TraceFormat {
    const Probe *probe;
    Report *events;
    int columns[REPORT_EVENTS_MAX];
    uint64_t clock_offset; /* from the probe's clock to real time */
    /* The last second that was written, which most lines share. */
    uint64_t second;
    IsoTime time;
} TraceFormat;

/* `tid` and `pid` are those that the reader knows. */
void trace_write_record(TraceFormat *format, const TraceRecord *record, uint32_t tid, uint32_t pid,
                        Buffer *buffer);
