#pragma once

#include "daemon/store/snapshot.h"

#define MARK_NAME_MAX 63
#define MARKS_MAX 64         /* a profile */
#define MARKS_MAX_PER_USER 8 /* a profile, for each user but root */
/* A mark copies the rows by key. A user whose marks hold this many in a profile gets no further one. */
#define MARK_ROWS_MAX_PER_USER 131072
#define MARK_ROWS_MAX_FOR_ROOT 1048576

typedef struct Mark {
    char name[MARK_NAME_MAX + 1];
    uid_t user;
    int64_t time_ms;
    Snapshot *snapshot; /* NULL if it is from before the profile's start, and only a time in history */
} Mark;

/* Zero is none. */
typedef struct Marks {
    Mark items[MARKS_MAX];
    size_t count;
} Marks;

void marks_done(Marks *marks);
/* Whether the user may set a mark of that name. */
int marks_check(const Marks *marks, uid_t user, const char *name, Error *error);
/* Takes the snapshot over. marks_check() has passed. */
Mark *marks_set(Marks *marks, uid_t user, const char *name, Snapshot *snapshot);
/* Adds one from history, unless it has been set anew or there is no room. */
void marks_restore(Marks *marks, uid_t user, const char *name, int64_t time_ms);
/* Those of `query -I` move all the time, and are of no use after a restart. */
bool mark_is_stored(const char *name);
int marks_delete(Marks *marks, uid_t user, const char *name, Error *error);
/* NULL if the user has none of that name. */
Mark *marks_own(Marks *marks, uid_t user, const char *name);
/* The user's mark of that name, or else root's. */
int marks_find(const Marks *marks, uid_t user, const char *name, const Mark **ret, Error *error);
