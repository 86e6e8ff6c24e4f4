#pragma once

/* The inside of a report: shared by the files that build and write it. */

#include "daemon/profile/estimate.h"
#include "daemon/profile/profile.h"
#include "lib/syscalls/errno-name.h"

typedef struct ErrnoCount {
    uint32_t number; /* 0 stands for those that the probe does not tell apart */
    double calls;
} ErrnoCount;

/* What only some rows have for a column. NAN is null. */
typedef struct Extra {
    double total; /* in place of the row's own */
    double raw_total;
    double sampling_error;
    double p50;
    double p99;
    double max;
    double *histogram;
} Extra;

/* One row of a report. Its sums are scaled, and its key holds only what was asked for. */
typedef struct Line {
    Row *row;
    uint32_t tid; /* 0 is unknown */
    uint32_t pid;
    char comm[COMM_SIZE + 1];
    uint32_t comm_rank; /* the name of the highest rank stands for a thread or a process */
    bool estimated;
    bool has_bytes;
    bool has_errnos;
    char *cgroup;
    ErrnoCount *errnos;
    size_t n_errnos;
    Extra *extras; /* by column, or NULL */
    double order;
} Line;

/* Start with {.rows.columns = N, .keys = …}. */
typedef struct Sheet {
    KeyMask keys;
    RowSet rows; /* until the lines are sorted, a row's tag is its line's index + 1 */
    Line *lines;
    size_t count;
    size_t capacity;
} Sheet;

/* NULL when out of memory. The line moves at the next call. */
Line *sheet_line(Sheet *sheet, const RowKey *key);
/* Finding a line in a large sheet is so many cache misses, each of which waits for the last. This starts the
 * one of that step, for a key's row_key_hash(). */
#define SHEET_FETCH_STEPS 3
void sheet_prefetch(const Sheet *sheet, uint32_t hash, unsigned step);
/* Drops the lines from `count` on. */
void sheet_truncate(Sheet *sheet, size_t count);
/* Drops the lines in which nothing happened. */
void sheet_prune(Sheet *sheet);
void sheet_done(Sheet *sheet);

int line_add_errno(Line *line, uint32_t number, double calls);
/* Gives the line extras that hold its own totals, and nothing else yet. */
int line_add_extras(Line *line, unsigned columns);
Value line_value(const Line *line, unsigned column);

/* What the scope would have spent with no probe, and how far off that may be. NAN is null. */
typedef struct Net {
    double total;
    double error;
} Net;

struct Report {
    char profile[PROFILE_NAME_MAX + 1];
    char instance[INSTANCE_SIZE];
    char measure[12];
    Host host;
    uint64_t start_ns; /* real time */
    double seconds;
    KeyList by;
    char *scope;
    char *syscalls;
    __u64 spares[SPARE_SLOTS];
    char region_names[REGIONS_MAX][REGION_NAME_MAX + 1];
    uint32_t kernel_regions;

    ReportEvent events[REPORT_EVENTS_MAX];    /* as they are now */
    ReportEvent in_window[REPORT_EVENTS_MAX]; /* as they were over the window */
    int columns[REPORT_EVENTS_MAX];
    size_t n_events;
    StringList texts; /* that the events point to */
    Ratios ratios;

    Sheet rows;
    Sheet regions;
    Sheet threads;
    Sheet totals; /* of the rows; one line */
    Sheet whole;  /* of the quanta; one line */
    Net net[REPORT_EVENTS_MAX];
    bool has_regions;
    bool has_threads;
    size_t rows_omitted;
    ReportLost lost;
    StringList warnings;
    StringList notes;

    /* How far it has been written. */
    JsonWriter writer;
    size_t part;
    size_t line;
    SyscallLabel label;
};

/* Absent where the event has no column, and never a 0 for one that is not being counted. */
Value report_value(const Report *report, const Line *line, size_t event);
/* For a line of `whole` or `threads`. A quantum ends when its thread leaves the CPU, so it has no wall time.
 */
Value report_quanta_value(const Report *report, const Line *line, size_t event);

/* In report-json.c, and also for traces. */
const char *result_name(unsigned result, ErrnoLabel *storage);
/* The members "syscall" and "abi". */
void call_write(const __u64 spares[SPARE_SLOTS], unsigned slot, JsonWriter *writer);
/* A PID or a TID; 0 is null. */
void id_write(const char *key, uint32_t id, JsonWriter *writer);
