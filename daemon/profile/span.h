#pragma once

#include "daemon/profile/profile.h"

/* The stretch of a profile's life that a report covers, and the sums by slot over it. */
typedef struct Span {
    const Profile *profile;
    const Snapshot *since; /* NULL is the start */
    const Snapshot *until; /* NULL is now */
    Moment from;
    Moment to;
    uint64_t wanted_ns; /* the length that was asked for, if one was */
    RowSet slots;
    ReportLost lost;
} Span;

/* After a failure it still needs span_done(). */
int span_init(Span *span, Profile *profile, const ReportQuery *query, Error *error);
void span_done(Span *span);

/* Returns false when the span has no histogram for that column. */
bool span_histogram(const Span *span, unsigned slot, unsigned column, double ret[HISTOGRAM_BUCKETS]);
