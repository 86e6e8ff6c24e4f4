#pragma once

/* The steps that make up a window. */

#include "daemon/history/question.h"

typedef struct Run {
    int64_t id; /* 0 for that of the open step */
    char instance[INSTANCE_SIZE];
    char boot[40];
    char kernel[65];
    int64_t start_ms;
    Report *description; /* these four only if it has a piece */
    const char *public_scope;
    Fit fit;
    bool lacks_syscalls; /* maybe, of those that the profile measures now */
} Run;

typedef struct Piece {
    int64_t id;
    size_t run;
    unsigned tier;
    int64_t start_ms;
    int64_t end_ms;
    int64_t measured_ms;
} Piece;

/* Set the members up to `boot`. */
typedef struct Cover {
    int64_t from_ms;
    int64_t to_ms;
    unsigned coarsest; /* the tier; a coarser one is used only where that is gone */
    const char *boot;  /* NULL is all */

    Run *runs; /* all of the profile's, oldest first */
    size_t n_runs;
    Piece *pieces; /* by their start */
    size_t count;
    int64_t start_ms;
    int64_t end_ms;
    int64_t measured_ms;
    const Run *latest; /* that has a piece */
} Cover;

/* Takes each step that overlaps the window, and the coarsest that do. After a failure it still needs
 * cover_done(). */
int cover_plan(Cover *cover, Archive *archive, const Question *question);
void cover_done(Cover *cover);

/* Gives the report the events that it lacks. */
void cover_add_events(const Cover *cover, Report *report);
/* After that, this prepares for reading in the order of the report's events. */
void cover_fit(Cover *cover, const Report *report);
/* These add to `step`, whose peaks are then times since 1970. */
int cover_read_piece(const Cover *cover, const Piece *piece, Archive *archive, const Question *question,
                     unsigned sections, Step *step);
int cover_read(const Cover *cover, Archive *archive, const Question *question, unsigned sections, Step *step);

/* Its end, its gaps and what changed in it. */
ReportHistory cover_describe(const Cover *cover, Report *report);
/* Whether all of its runs counted calls. */
bool cover_counts_calls(const Cover *cover);
