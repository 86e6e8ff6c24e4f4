#pragma once

/* One profile. It is made in steps, so that a reload can try all that may fail before it gives up anything:
 * profile_new(), columns_acquire(), profile_start(). */

#include "daemon/bpf/attachment.h"
#include "daemon/profile/columns.h"
#include "daemon/profile/demand.h"
#include "daemon/profile/region-guard.h"
#include "daemon/profile/scope.h"
#include "daemon/store/breakdown.h"
#include "daemon/store/high-water.h"
#include "daemon/store/marks.h"
#include "daemon/store/recent.h"
#include "daemon/store/totals.h"
#include "lib/util/job.h"
#include "lib/util/parse.h"

#define INSTANCE_SIZE 17

typedef struct Profile {
    Engine *engine;
    ProfileSpec spec;
    KeyMask keys; /* that it records */
    Scope scope;
    Columns columns;
    Region *regions;
    size_t n_regions; /* that have been resolved */

    /* From profile_start(). */
    unsigned bit;
    char instance[INSTANCE_SIZE];
    Moment start;
    uint64_t misses_at_start;
    ProbeWork work_at_start;
    uint64_t flushed_ns;
    StatsMap *stats;
    Attachment *attachments[PROFILE_REGIONS_MAX];
    RegionGuard guards[PROFILE_REGIONS_MAX];
    Totals totals;
    Breakdown breakdown;
    Demand *demands; /* by site, for Measure=auto */
    Sampling sampling;
    Recent recent;
    Marks marks;
    HighWater high_water;
    struct Trace *trace;
    struct Recorder *recorder; /* of its history, if it has any */
    void (*end_recorder)(struct Recorder *recorder);
    Job *reader; /* of a large report. While it is paused, rows by key and marks must stay where they are */
} Profile;

/* Who reads a report or a trace. */
typedef struct Viewer {
    uid_t uid;
    pid_t pid;              /* in the daemon's namespace; 0 when it cannot be seen from there */
    uint32_t pid_namespace; /* the inode of its namespace; 0 is the daemon's */
    bool anonymous;         /* over TCP: is told no PID and no command name */
} Viewer;

int profile_new(Engine *engine, const ProfileSpec *spec, Profile **ret, Error *error);
/* It is measuring when this returns. The calibration must know its counters. */
int profile_start(Profile *profile, Error *error);
void profile_free(Profile *profile);
DEFINE_CLEANUP(Profile, profile_free)

/* False for Measure=none, which has only the sampler's timer. */
static inline bool profile_counts_calls(const Profile *profile) {
    return profile->spec.measure != MEASURE_NONE;
}

/* Brings the totals up to date. */
int profile_read(Profile *profile, TotalsPart part);
/* The same, with the time that running threads have spent so far. */
int profile_update(Profile *profile);
/* Once a second: a snapshot, cgroups and sweeps. */
void profile_tick(Profile *profile);
void profile_sweep_if_needed(Profile *profile);

typedef enum SnapshotKind {
    SNAPSHOT_SUMS,
    SNAPSHOT_STEP, /* with histograms and stacks */
    SNAPSHOT_MARK, /* and the stacks' callers */
} SnapshotKind;

/* It has no rows by key. */
int profile_take_snapshot(Profile *profile, SnapshotKind kind, Snapshot **ret);
Losses profile_losses(const Profile *profile);
/* Gives a report what describes the profile as it is now: its name, scope, events and warnings. `shows_who`
 * is false for a reader who may not know PIDs and names, or knows other PIDs. */
void profile_describe(const Profile *profile, bool shows_who, Report *report);
/* Whether the viewer's PIDs are those of the profile. */
bool profile_shares_pids(const Profile *profile, const Viewer *viewer);

/* Marks belong to a user. Setting one again moves it. A report finds its reader's marks, then root's. */
int profile_set_mark(Profile *profile, uid_t user, const char *name, Error *error);
int profile_delete_mark(Profile *profile, uid_t user, const char *name, Error *error);
