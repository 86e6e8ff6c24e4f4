#pragma once

/* A report as JSON. */

#include "lib/report/report.h"
#include "lib/util/json-writer.h"

/* How far a report has been written. Start with {.report = ...}. */
typedef struct ReportCursor {
    const Report *report;
    JsonWriter writer;
    size_t list;
    size_t row;
} ReportCursor;

/* Adds the next piece, some tens of KiB, to the buffer. Returns false after the last, which ends the line. */
bool report_write_next(ReportCursor *cursor, Buffer *buffer);

/* The members of those names, for the other objects that have them. */
void report_write_host(const ReportHost *host, JsonWriter *writer);
void report_write_attr(const ReportAttr *attr, JsonWriter *writer);
void report_write_events(const Report *report, JsonWriter *writer);
void report_write_lost(const ReportLost *lost, JsonWriter *writer);
void report_write_texts(const char *key, const TextList *list, JsonWriter *writer);
void report_write_stacks(const char *key, const ReportStacks *stacks, JsonWriter *writer);
void report_write_history(const ReportHistory *history, JsonWriter *writer);
void report_write_by(const Report *report, JsonWriter *writer);
/* "scope", "by" and "events". */
void report_write_subject(const Report *report, JsonWriter *writer);
/* A row's region and keys. */
void report_write_keys(const ReportRow *row, JsonWriter *writer);
