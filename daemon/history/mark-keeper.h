#pragma once

/* Keeps a profile's marks and the archive's alike, without waiting for the disk. */

#include "daemon/history/worker.h"
#include "daemon/profile/profile.h"

/* Start with {.worker, .profile}. It must not move while it loads. */
typedef struct MarkKeeper {
    Worker *worker;
    Profile *profile;
    struct MarksTask *loading;
    StoredMarks deleted; /* while loading, so the archive still has them */
    bool have_changed;
    unsigned upsets; /* the archive's, when the marks were last written */
} MarkKeeper;

/* A list of the marks of profiles that a reload has ended, for their successors. */
typedef struct LeftMarks LeftMarks;

/* Adds those of the archive that the profile lacks, once they have been read. */
int mark_keeper_load(MarkKeeper *keeper);
void mark_keeper_inherit(MarkKeeper *keeper, const LeftMarks *list);
/* After a mark that is stored has been set or deleted. */
void mark_keeper_note(MarkKeeper *keeper, uid_t user, const char *name);
/* A copy of the marks if it is time to write them, or NULL. */
StoredMarks *mark_keeper_take_changes(MarkKeeper *keeper);
void mark_keeper_end(MarkKeeper *keeper, LeftMarks **list);
void left_marks_clear(LeftMarks **list);
