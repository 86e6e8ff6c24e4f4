#pragma once

#include "daemon/counters/counter-pool.h"
#include "daemon/profile/profile-set.h"

/* Who reads a report or a trace. */
typedef struct Viewer {
    uid_t uid;
    pid_t pid;              /* in the daemon's namespace; 0 when it cannot be seen from there */
    uint32_t pid_namespace; /* the inode of its namespace; 0 is the daemon's */
    bool anonymous;         /* over TCP: is told no PID and no command name */
} Viewer;

/* What a reader asks of a profile. Zero asks for every syscall since the start. It owns nothing. */
typedef struct ReportQuery {
    Viewer viewer;
    const SyscallSet *syscalls;
    KeyList by;
    const char *since;  /* a mark or a duration */
    const char *until;  /* a mark */
    const char *events; /* a list of the profile's event names */
    const char *sort;
    IdList pids;
    IdList tids;
    IdList cpus;
    StringList comms;
    StringList cgroups;
    size_t limit; /* 0 is none */
    bool histograms;
    bool thread_totals;
} ReportQuery;

/* A report is a copy: it may outlive its profile. */
typedef struct Report Report;

int report_build(Profile *profile, const ReportQuery *query, Report **ret, Error *error);
void report_free(Report *report);
DEFINE_CLEANUP(Report, report_free)

/* Adds the next piece of its JSON, some tens of KiB, to the buffer. Returns false after the last. */
bool report_write_next(Report *report, Buffer *buffer);

/* The same figures for readers inside the daemon. NAN is a value that was not counted. */
#define REPORT_EVENTS_MAX 34

typedef struct ReportEvent {
    const char *name;
    const char *unit;
    CounterStatus status;
    const char *reason;
    bool has_attr; /* false for cpu-time and wall-time, the last two */
    uint32_t type;
    uint64_t config;
    char pmu[EVENT_PMU_MAX + 1];
    double bias;
    double bias_cold;
    double bias_switch;
} ReportEvent;

typedef struct ReportLost {
    uint64_t unpaired;
    uint64_t table_full;
    uint64_t probe_misses;
} ReportLost;

typedef struct ReportLine {
    const char *syscall; /* NULL unless the report is by that key; likewise `abi` and `cgroup` */
    const char *abi;
    const char *cgroup;
    uint64_t calls;
    uint64_t errors;
    double totals[REPORT_EVENTS_MAX];
} ReportLine;

size_t report_events(const Report *report, const ReportEvent **ret);
ReportLost report_lost(const Report *report);
size_t report_row_count(const Report *report);
/* The strings hold until the next call. */
ReportLine report_line(Report *report, size_t index);
