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
#define NEAREST_KEPT 3

typedef struct Nearest {
    const char *word;
    size_t count;
    struct {
        size_t score;
        char text[NEAREST_MAX_LENGTH + 1];
    } best[NEAREST_KEPT];
    char hint[NEAREST_KEPT * (NEAREST_MAX_LENGTH + 8) + 32];
} Nearest;

/* `word` must outlive the result. */
Nearest nearest_start(const char *word);
/* The candidate is copied if it is among the best so far. Of equally good ones the first wins. */
void nearest_offer(Nearest *nearest, const char *candidate);
/* The same for a candidate that the caller knows to be near, however it is spelled. */
void nearest_offer_synonym(Nearest *nearest, const char *candidate);
/* " (did you mean 'openat'?)", or "" when no candidate came close. */
const char *nearest_hint(Nearest *nearest);
/* The same with the runners-up, for a choice among thousands: " (did you mean 'a', 'b' or 'c'?)". */
const char *nearest_hints(Nearest *nearest);
