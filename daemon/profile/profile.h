#pragma once

/* One profile, as the rest of this folder sees it. It is made in steps, so that a reload can try all that
 * may fail before it gives up anything: profile_new(), columns_acquire(), profile_start(). */

#include "daemon/bpf/attachment.h"
#include "daemon/profile/breakdown.h"
#include "daemon/profile/controller.h"
#include "daemon/profile/high-water.h"
#include "daemon/profile/history.h"
#include "daemon/profile/ledger.h"
#include "daemon/profile/probe-cost.h"
#include "daemon/profile/scope.h"
#include "daemon/profile/trace.h"

#define INSTANCE_SIZE 17

struct Profile {
    Engine *engine;
    ProfileSpec spec;
    Scope scope;
    Columns columns;
    Region *regions;

    /* From profile_start(). */
    unsigned bit;
    char instance[INSTANCE_SIZE];
    Moment start;
    uint64_t misses_at_start;
    ProbeWork work_at_start;
    uint64_t flushed_ns;
    Arena *arena;
    Attachment *attachments[PROFILE_REGIONS_MAX];
    Ledger ledger;
    Breakdown breakdown;
    Demand *demands; /* by slot, for Measure=auto */
    History history;
    Marks marks;
    HighWater high_water;
    Trace *trace;
};

int profile_new(Engine *engine, const ProfileSpec *spec, Profile **ret, Error *error);
/* It is measuring when this returns. The calibration must know its counters. */
int profile_start(Profile *profile, unsigned bit, Error *error);
void profile_free(Profile *profile);
DEFINE_CLEANUP(Profile, profile_free)

/* After its counters have been released or acquired again. */
void profile_reconnect(Profile *profile);
/* Brings the ledger up to date. */
int profile_read(Profile *profile, LedgerPart part);
/* The same, with the time that running threads have spent so far. */
int profile_update(Profile *profile);
/* Once a second: history, cgroups and sweeps. */
void profile_tick(Profile *profile);
void profile_sweep_if_needed(Profile *profile);

/* As of the last update. */
ReportLost profile_lost(const Profile *profile);
/* What a reader should know of the profile as it is now, but for the state of its events. */
int profile_add_warnings(const Profile *profile, StringList *warnings);
/* "auto", "all" or a number. */
const char *profile_measure_text(const Profile *profile, char storage[static 12]);
/* Whether the viewer's PIDs are those of the profile. */
bool profile_shares_pids(const Profile *profile, const Viewer *viewer);

/* In status.c: the member "lost". */
void lost_write(const ReportLost *lost, JsonWriter *writer);
/* In trace.c: the profile is about to go. */
void trace_detach(Trace *trace);
