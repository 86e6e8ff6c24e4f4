#pragma once

#include <stddef.h>

/* The nearest match to a mistyped word, for "did you mean" messages.
 *
 *     Nearest nearest = nearest_start(typed);
 *     for (...)
 *         nearest_offer(&nearest, candidate);
 *     error_set(error, EINVAL, "unknown-key", "unknown key '%s'%s", typed, nearest_hint(&nearest));
 */
#define NEAREST_MAX_LENGTH 127

typedef struct Nearest {
    const char *word;
    size_t score;
    char match[NEAREST_MAX_LENGTH + 1];
    char hint[NEAREST_MAX_LENGTH + 32];
} Nearest;

/* `word` must outlive the result. */
Nearest nearest_start(const char *word);
/* The candidate is copied if it is the best so far. Of equally good ones the first wins. */
void nearest_offer(Nearest *nearest, const char *candidate);
/* NULL when no candidate came close. */
const char *nearest_match(const Nearest *nearest);
/* " (did you mean 'openat'?)", or "" when no candidate came close. */
const char *nearest_hint(Nearest *nearest);

/* Insertions, deletions, substitutions and swaps of neighbours that turn one into the other, ignoring
 * case. SIZE_MAX if either is longer than NEAREST_MAX_LENGTH. */
size_t edit_distance(const char *a, const char *b);
