#pragma once

#include "daemon/report/query.h"

/* The stretch of a profile's life that a report covers, and the sums by site over it. */
typedef struct TimeRange {
    const Profile *profile;
    const Snapshot *since; /* NULL is the start */
    const Snapshot *until; /* NULL is now */
    Moment from;
    Moment to;
    uint64_t wanted_ns; /* the length that was asked for, if one was */
    RowSet sites;
    Losses lost; /* since the start, at `to` */
} TimeRange;

/* After a failure it still needs time_range_done(). */
int time_range_init(TimeRange *range, Profile *profile, const ReportQuery *query, Error *error);
void time_range_done(TimeRange *range);

/* row_unclaimed() for one of `sites`. */
bool time_range_unclaimed(const TimeRange *range, const Row *site, Row *ret);
/* Returns false when the range has no histogram for that column. */
bool time_range_histogram(const TimeRange *range, unsigned site, unsigned column,
                          double ret[HISTOGRAM_BUCKETS]);
/* What was added to an entry of the profile's stacks. */
StackAmount time_range_stack(const TimeRange *range, const StackEntry *entry);
