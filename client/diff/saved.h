#pragma once

#include "client/diff/comparison.h"
#include "lib/report/pool.h"

/* The files of one side of `diff`. Zero is none. */
typedef struct SavedSide {
    Pool pool;
    Report *report; /* the only one, or all of them merged */
    char *name;
} SavedSide;

/* Fails if the reports cannot be pooled. `per` is that of --per, or 0. */
int saved_side_load(SavedSide *side, char *const *files, size_t count, uint64_t per, StringList *warnings,
                    Error *error);
void saved_side_done(SavedSide *side);

/* Sets the comparison's names, reports, sources and design. Fails if the sides are not of like units. */
int saved_sides_describe(const SavedSide sides[static SIDE_COUNT], Comparison *comparison, Error *error);
