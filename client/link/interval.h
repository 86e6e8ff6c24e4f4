#pragma once

#include "client/link/request.h"

/* -I. Each interval is the report between two marks, so no call falls between intervals or into two, and
 * percentiles are those of the interval. */
typedef struct Interval {
    const Connection *connection;
    const char *profile;
    char marks[2][64];
    int claim;
    uint64_t length_ns;
    uint64_t deadline; /* by monotonic_ns() */
    uint64_t count;    /* of those that have ended */
    bool has_start;
} Interval;

#define INTERVAL_INIT ((Interval){.claim = -1})

/* The first interval starts now, or without `from_now` where the profile does. */
int interval_begin(Interval *interval, const Connection *connection, const char *profile, uint64_t length_ms,
                   bool from_now, Error *error);
/* Ends an interval and starts the next. Adds the parameters that ask for the one that has ended. */
int interval_next(Interval *interval, Buffer *path, Error *error);
void interval_done(Interval *interval);
