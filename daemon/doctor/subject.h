#pragma once

/* The process that `doctor --verify` measures. Between its loops it is stopped, and makes only calls that no
 * loop does. */

#include <sys/types.h>

#include "lib/events/event.h"

typedef enum LoopKind {
    LOOP_PLAIN,
    LOOP_BLOCKS,
    LOOP_FAULTS, /* each call touches a fresh page */
    LOOP_WARM,   /* reads of one page */
    LOOP_COLD,   /* reads all over a file that is larger than the caches */
} LoopKind;

/* One call, made over and over. */
typedef struct Loop {
    const char *syscall;
    const char *detail;
    LoopKind kind;
    unsigned turns;
} Loop;

/* The first does nothing. */
extern const Loop subject_loops[];
extern const size_t subject_loop_count;

typedef struct Subject {
    pid_t pid;
    struct Errand *errand; /* shared with it */
} Subject;

/* It runs on the caller's present CPU. Its file for LOOP_COLD has so many bytes. */
int subject_start(Subject *subject, size_t file_bytes, Error *error);
void subject_done(Subject *subject);

/* Has it run a loop, and gives what one turn added to its own counter of the event, or else to the clock.
 * That is NAN for a counter that did not run throughout. */
int subject_run(Subject *subject, const Loop *loop, const Event *event, clockid_t clock, double *ret,
                Error *error);
