#pragma once

#include "daemon/profile/profile.h"

typedef struct TraceQuery {
    Viewer viewer;
    StringList over; /* "EVENT=N": keep a record that passes any of them */
    bool timeslices; /* timeslices in place of calls */
} TraceQuery;

/* One reader's stream of a profile's calls. The reader pulls: while it does not, the kernel's buffer
 * fills, and the records that do not fit are counted. It may outlive its profile. */
typedef struct Trace Trace;

/* The longest that a reader may wait after TRACE_EMPTY without risking a loss. */
#define TRACE_POLL_USEC 5000

typedef enum TraceState {
    TRACE_MORE,  /* call again */
    TRACE_EMPTY, /* nothing more for now */
    TRACE_ENDED, /* the profile is gone, and the last line was added */
} TraceState;

/* Recording when this returns. Fails with "trace-busy" when the profile has a reader already. */
int trace_open(Profile *profile, const TraceQuery *query, Trace **ret, Error *error);
/* For a profile that is about to go. */
void trace_detach(Trace *trace);
void trace_close(Trace *trace);
DEFINE_CLEANUP(Trace, trace_close)

/* Adds some tens of KiB of JSON lines to the buffer, at most. */
TraceState trace_read(Trace *trace, Buffer *buffer);
