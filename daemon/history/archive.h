#pragma once

/* Writing history: steps, their sums in the coarser tiers, and marks. Only the worker's thread uses it.
 * What fails returns a negative errno, which goes to archive_check(). */

#include "daemon/history/database.h"
#include "daemon/history/pack.h"
#include "daemon/history/shelves.h"
#include "daemon/history/tiers.h"
#include "daemon/profile/profile.h"

/* Whose steps they are. */
typedef struct Source {
    char profile[PROFILE_NAME_MAX + 1];
    char instance[INSTANCE_SIZE];
    char boot[40];
    char kernel[65];
    unsigned bit;       /* the profile's; no two that run at once have the same */
    char *public_scope; /* for readers over TCP */
    char *description;  /* a report with no rows */
} Source;

void source_done(Source *source);
int source_copy(const Source *source, Source *ret);

typedef struct StoredMark {
    uid_t user;
    int64_t time_ms;
    char name[MARK_NAME_MAX + 1];
} StoredMark;

typedef struct StoredMarks {
    StoredMark items[MARKS_MAX];
    size_t count;
} StoredMarks;

/* Start with ARCHIVE_INIT. */
typedef struct Archive {
    Database database;
    Shelves shelves;
    Buffer bytes; /* of the step that was last read */
    Codec codec;
    int64_t base; /* whose prefixes the codec has */
    unsigned grades[PROFILE_BITS][TIERS];
    double spent[TIERS]; /* bytes of what quiet steps may save up for busy ones */
    uint64_t unpruned_bytes;
    int64_t unpruned_ms;
    int64_t start_ms;  /* of the oldest step; 0 with none */
    unsigned upsets;   /* after each, the stored marks may be out of date */
    char failure[256]; /* of the last write */
} Archive;

#define ARCHIVE_INIT ((Archive){.database = DATABASE_INIT})

void archive_open(Archive *archive, const char *folder, uint64_t limit);
void archive_close(Archive *archive);
/* Sets the file aside if `r` says that it is damaged. Returns `r`. */
int archive_check(Archive *archive, int r);

/* The step shares its allowance with `n_profiles`. Unless `marks` is NULL, they replace the profile's. A step
 * that cannot be written is a gap. */
void archive_add(Archive *archive, const Source *source, Step *step, size_t n_profiles,
                 const StoredMarks *marks);
int archive_read_marks(const Archive *archive, const char *profile, StoredMarks *ret);
/* Adds those sections of a stored step, which has `n_events`, to `step`. */
int archive_read_step(Archive *archive, int64_t id, size_t n_events, unsigned sections, const Fit *fit,
                      Step *step);
