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
    Snapshot *snapshot;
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
void marks_set(Marks *marks, uid_t user, const char *name, Snapshot *snapshot);
int marks_delete(Marks *marks, uid_t user, const char *name, Error *error);
/* The user's mark of that name, or else root's. */
int marks_find(const Marks *marks, uid_t user, const char *name, const Snapshot **ret, Error *error);
