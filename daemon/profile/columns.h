#pragma once

/* A profile's events, their counters, and the columns in which the probe sums them. The two times come
 * first, then the pairs that make a ratio, so that no pair is split between two groups of columns. An
 * event that the machine lacks has no column. */

#include "daemon/profile/engine.h"
#include "daemon/profile/spec.h"

#define COLUMN_NONE (-1)
#define RATIOS_MAX (COUNTERS_MAX / 2)

/* False for the two waits, which come from other columns. */
static inline bool column_is_read(int column) {
    return column != COLUMN_NONE && column < SOURCES_MAX;
}

typedef struct Ratio {
    const char *name;
    unsigned numerator; /* columns */
    unsigned denominator;
} Ratio;

typedef struct Ratios {
    Ratio items[RATIOS_MAX];
    size_t count;
} Ratios;

typedef struct EventState {
    Claim claim;
    int column;
    bool has_advanced; /* in the profile's own sums */
    const char *meaning;
    char *trouble; /* why it last failed to count in full */
    bool is_troubled;
} EventState;

typedef struct Columns {
    Engine *engine;
    const ProfileSpec *spec;
    EventList events;
    EventState states[PROFILE_EVENTS_MAX];
    unsigned count;
    uint8_t partners[SOURCES_MAX]; /* the column that each makes a ratio with, or its own */
    Ratios ratios;
} Columns;

/* The spec must outlive the columns. After a failure they still need columns_done(). */
int columns_init(Columns *columns, Engine *engine, const ProfileSpec *spec, Error *error);
void columns_done(Columns *columns);
/* Opens or shares the counters. Releasing and acquiring again keeps each event in its column. */
int columns_acquire(Columns *columns, Error *error);
void columns_release(Columns *columns);
/* Tells the probe which source goes into each column. */
void columns_configure(const Columns *columns, unsigned profile);
/* Notes which events have advanced in the profile's rows by site. */
void columns_note_sums(Columns *columns, const RowSet *sites);
/* Remembers, and with `announce` logs, each event that has stopped counting or begun to. */
void columns_watch(Columns *columns, bool announce);

/* Events are numbered as reports list them: those of the spec, then the times. */
size_t columns_event_count(const Columns *columns);
int columns_of_event(const Columns *columns, size_t event);
const char *columns_event_name(const Columns *columns, size_t event);
/* SOURCE_NONE for an event that is not being read. */
unsigned columns_source(const Columns *columns, size_t event);
/* Its state now. The reason holds until the next call. */
CounterStatus columns_status(const Columns *columns, size_t event, const char **ret_reason);
/* Whether it has a hardware counter that has never been seen to advance, so that its 0 means nothing. */
bool columns_is_unproven(const Columns *columns, size_t event);
/* Fails with "unknown-event". */
int columns_find(const Columns *columns, const char *name, size_t *ret_event, Error *error);
/* Gives a report all the events, each in its state now. */
void columns_describe(const Columns *columns, Report *report);
ReportAttr event_describe_attr(const Event *event, Report *report);
