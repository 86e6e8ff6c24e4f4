#pragma once

#include "daemon/api/input/target.h"
#include "daemon/profile/trace.h"
#include "daemon/report/query.h"

/* A route's query parameters. These need no daemon. Each fills in a zeroed struct, which is to be released
 * after a failure too. `viewer.pid_namespace` is left as the client claimed it. */

/* A ReportQuery, and the owner of all that it points to. */
typedef struct ReportParameters {
    ReportQuery query;
    SyscallSet *set;
    char *syscalls;
    char *exclude;
    char *events;
    char *since;
    char *until;
    char *sort;
    char *stack_event;
    char *format; /* of stacks alone */
    char *versus; /* of a report alone */
    char *event;  /* these two of a series alone */
    char *step;
    uint32_t limit;
} ReportParameters;

/* `path_syscalls` is the NAME of /v1/syscalls/NAME, or NULL. */
int report_parameters_parse(const Target *target, const char *path_syscalls, ReportParameters *parameters,
                            Error *error);
int stacks_parameters_parse(const Target *target, ReportParameters *parameters, Error *error);
int series_parameters_parse(const Target *target, ReportParameters *parameters, Error *error);
void report_parameters_done(ReportParameters *parameters);

int trace_parameters_parse(const Target *target, TraceQuery *query, Error *error);
void trace_parameters_done(TraceQuery *query);

/* `*word` stays NULL if none is given, and is for the caller to free. */
int events_parameters_parse(const Target *target, char **word, Error *error);
