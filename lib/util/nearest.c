#include "lib/util/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/util/macros.h"

#define MAX_EDITS 3
/* A shorter word is part of too many names to point at any of them. */
#define MIN_PART_LENGTH 4

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Damerau-Levenshtein distance in its restricted form (no letter is edited twice), keeping three rows.
 * It gives up, with some number above `limit`, once a whole row is above that. */
static size_t distance_up_to(const char *a, const char *b, size_t limit) {
    const size_t a_length = strlen(a);
    const size_t b_length = strlen(b);
    if (a_length > NEAREST_MAX_LENGTH)
        return SIZE_MAX;

    uint8_t rows[3][NEAREST_MAX_LENGTH + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (uint8_t)j;

    for (size_t i = 1; i <= a_length; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3];
        const uint8_t *two_above = rows[(i + 1) % 3];

        size_t least = row[0] = (uint8_t)i;
        for (size_t j = 1; j <= b_length; j++) {
            int edits = MIN(above[j], row[j - 1]) + 1;
            edits = MIN(edits, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                edits = MIN(edits, two_above[j - 2] + 1);
            row[j] = (uint8_t)edits;
            least = MIN(least, row[j]);
        }
        if (least > limit)
            return least;
    }
    return rows[a_length % 3][b_length];
}

/* Lower is nearer. A few slips rank before a name that merely contains the word; SIZE_MAX is no match. */
static size_t score(const char *word, const char *candidate) {
    const size_t word_length = strlen(word);
    const size_t length = strlen(candidate);
    if (word_length == 0 || length > NEAREST_MAX_LENGTH)
        return SIZE_MAX;

    const size_t allowed = MIN((word_length + 2) / 3, MAX_EDITS);
    const size_t length_gap = MAX(length, word_length) - MIN(length, word_length);
    const size_t edits = length_gap <= allowed ? distance_up_to(word, candidate, allowed) : SIZE_MAX;
    if (edits <= allowed && edits < word_length)
        return edits;
    if (word_length >= MIN_PART_LENGTH && strcasestr(candidate, word))
        return MAX_EDITS + length_gap;
    return SIZE_MAX;
}

Nearest nearest_start(const char *word) {
    return (Nearest){.word = word};
}

static void keep_if_better(Nearest *nearest, const char *candidate, size_t candidate_score) {
    size_t place = 0;
    for (; place < nearest->count && nearest->best[place].score <= candidate_score; place++)
        if (strcmp(nearest->best[place].text, candidate) == 0)
            return;
    if (candidate_score == SIZE_MAX || place == NEAREST_KEPT)
        return;

    nearest->count = MIN(nearest->count + 1, NEAREST_KEPT);
    for (size_t i = nearest->count - 1; i > place; i--)
        nearest->best[i] = nearest->best[i - 1];
    nearest->best[place].score = candidate_score;
    snprintf(nearest->best[place].text, sizeof(nearest->best[place].text), "%s", candidate);
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    keep_if_better(nearest, candidate, score(nearest->word, candidate));
}

void nearest_offer_synonym(Nearest *nearest, const char *candidate) {
    if (strlen(candidate) <= NEAREST_MAX_LENGTH)
        keep_if_better(nearest, candidate, 0);
}

static const char *write_hint(Nearest *nearest, size_t count) {
    char *end = nearest->hint;
    for (size_t i = 0; i < count; i++) {
        const char *joint = i + 1 < count ? "', '" : "' or '";
        end = stpcpy(stpcpy(end, i == 0 ? " (did you mean '" : joint), nearest->best[i].text);
    }
    stpcpy(end, count > 0 ? "'?)" : "");
    return nearest->hint;
}

const char *nearest_hint(Nearest *nearest) {
    return write_hint(nearest, MIN(nearest->count, 1));
}

const char *nearest_hints(Nearest *nearest) {
    return write_hint(nearest, nearest->count);
}
