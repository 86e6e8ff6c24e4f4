#pragma once

#include "client/output/output.h"
#include "client/trace/record.h"

/* Writes records as text or CSV. Its columns are fixed at the start, as the lines cannot be seen first. */
typedef struct TraceLines {
    const Output *output;
    bool timeslices;
    bool wide;
    long utc_offset;
    StringList events;
    struct {
        size_t event;
        size_t width;
        bool is_time;
    } columns[REPORT_EVENTS_MAX];
    size_t n_columns;
} TraceLines;

/* `events` is from the trace's first line. Adds the header. */
int trace_lines_begin(TraceLines *lines, const Report *events, const Options *options, const Output *output,
                      Buffer *text, Error *error);
void trace_lines_add(const TraceLines *lines, const Record *record, Buffer *text);
void trace_lines_done(TraceLines *lines);
