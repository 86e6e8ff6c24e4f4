#pragma once

#include "daemon/config/settings.h"

/* A configuration while it is read: the words that each key has been given so far. */

/* Line 0 is the command line. */
typedef struct Origin {
    const char *file;
    unsigned line;
} Origin;

typedef struct DraftValue {
    StringList words;
    bool negated;
    Origin origin; /* of its last assignment; the file is NULL if there was none */
} DraftValue;

typedef struct DraftSection {
    char name[PROFILE_NAME_MAX + 1];
    DraftValue values[SETTINGS_COUNT];
} DraftSection;

typedef struct Draft {
    DraftSection daemon;
    DraftSection profiles[PROFILES_MAX];
    size_t n_profiles;
} Draft;

#define DRAFT_INIT ((Draft){.profiles[0].name = "default", .n_profiles = 1})

/* `file` is for messages, and must outlive the draft. */
int draft_read(Draft *draft, const char *file, const char *text, size_t length, Error *error);
/* Replaces a key of [Daemon] or [Profile default]. */
int draft_override(Draft *draft, const char *assignment, Error *error);
void draft_done(Draft *draft);

/* Makes the error a "bad-config" that names the place, and returns `r`. */
int origin_blame(const Origin *origin, int r, Error *error);
