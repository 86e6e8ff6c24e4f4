#pragma once

#include "client/json-read.h"
#include "lib/report/keys.h"
#include "lib/util/buffer.h"

/* A report as the client sees it, from the daemon or from a file. Every figure is a double, since the
 * means of repeated runs have fractions, and NAN stands for null. Strings belong to the report; those
 * not marked otherwise may be NULL. They come from processes and files: make them inert to show them. */

#define REPORT_FORMAT 1
#define REPORT_EVENTS_MAX 64

typedef struct ReportEvent {
    const char *name;   /* never NULL */
    const char *status; /* never NULL */
    const char *reason;
    const char *config; /* of its perf_event_attr, like `type`; NULL for cpu-time and wall-time */
    const char *pmu;    /* the name behind a number in those two that is given out at boot */
    double type;
    bool is_time; /* its unit is ns */
    bool counted; /* "counting" or "partial" */
    double bias;
    double bias_cold;
    double scope_total; /* all that the scope spent, in and out of syscalls, with the probe */
    struct {
        double total;
        double error;
        double *run_totals;
        size_t n_runs;
    } net; /* the same without the probe */
} ReportEvent;

typedef struct ReportBucket {
    double low;
    double high;
    double calls;
} ReportBucket;

/* One event in one row. When it is not `present`, all of its figures are NAN. */
typedef struct ReportValue {
    bool present;
    bool near_bias;
    double total;
    double mean;
    double raw_total;
    double sampling_error;
    double coverage;
    double p50;
    double p99;
    double max;
    double per_byte;
    ReportBucket *buckets;
    size_t n_buckets;
    double *run_means; /* NAN for a run in which the row had no value */
    double *run_totals;
    size_t n_runs;
} ReportValue;

typedef struct ReportRow {
    json_object *json;
    const char *syscall;
    const char *abi;
    const char *region;
    const char *comm;
    const char *cgroup;
    const char *result;
    const char *op;
    const char *fdtype;
    double tid;
    double pid;
    double cpu;
    bool exited; /* folded from threads that are gone */
    bool other;  /* what did not fit in the daemon's table */
    bool estimated;
    double calls; /* these counts are 0 when missing, never NAN */
    double errors;
    double denied;
    double interrupted;
    double measured;
    double in_flight;
    double lost;
    double switches;
    double bytes;
    double ipc;
    double cache_miss_rate;
    double *run_errors;
    size_t n_run_errors;
    json_object *errnos; /* name to count; may be NULL */
    ReportValue *values; /* one for each of the report's events, in their order */
} ReportRow;

typedef struct RowList {
    ReportRow *items;
    size_t count;
} RowList;

typedef struct TextList {
    const char **items;
    size_t count;
} TextList;

typedef struct Report {
    json_object *json;
    const char *profile;
    const char *instance;
    struct {
        const char *name;
        const char *kernel;
        const char *arch;
        const char *cpu;
        double cpus;
    } host;
    const char *start;
    double seconds;
    const char *scope;
    const char *measure;
    size_t runs; /* 1 without -r */
    KeyList by;
    ReportEvent events[REPORT_EVENTS_MAX];
    size_t n_events;
    RowList rows;
    RowList regions;
    RowList thread_totals; /* only tid, pid, comm and each value's total */
    ReportRow totals;      /* of all rows, the omitted ones too; its `json` is NULL when there is none */
    double rows_omitted;
    bool scope_totals_estimated;
    struct {
        double unpaired;
        double table_full;
        double probe_misses;
    } lost;
    TextList warnings;
    TextList notes;
} Report;

/* Takes any bytes, as UTF-8 or UTF-16, with or without a BOM. Fails with "bad-file" and
 * "NAME:LINE: cause". Touches nothing else, so it can be fuzzed. */
int report_parse(const char *text, size_t length, const char *name, Report **ret, Error *error);
/* "-" is standard input. */
int report_load(const char *path, Report **ret, Error *error);
void report_free(Report *report);
DEFINE_CLEANUP(Report, report_free)

/* An index into `events` and each row's `values`, or -1. */
int report_find_event(const Report *report, const char *name);
/* What stands for on-CPU cost: cycles where they are counted, else cpu-time; -1 with neither. */
int report_cost_event(const Report *report);

/* Adds a text that is the same for two rows just when all of their keys are. Not for showing. */
void row_identity(const ReportRow *row, Buffer *buffer);
/* Adds the row's keys for a person to read, such as "openat ENOENT" or "write (i386)". Not inert. */
void row_label(const Report *report, const ReportRow *row, Buffer *buffer);
/* Whether the row is of another ABI than the host's own. */
bool row_is_foreign(const Report *report, const ReportRow *row);

/* Whether the key's value is a number: a TID, a PID or a CPU. */
bool key_is_id(Key key);
/* A row's value for a key. NULL or NAN when it has none, or the key is of the other kind. */
const char *row_key_text(const ReportRow *row, Key key);
double row_key_id(const ReportRow *row, Key key);
