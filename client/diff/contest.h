#pragma once

#include "client/diff/change.h"
#include "client/link/session.h"

/* Runs the two commands of `compare`, one at a time. */
typedef struct Contest {
    Options sides[SIDE_COUNT]; /* they differ only in their commands */
    char **old_command;
    Session session;
    Child idle;        /* held before its execve for good */
    OwnProfile anchor; /* of that process */
} Contest;

#define CONTEST_INIT ((Contest){.session = SESSION_INIT, .idle = CHILD_INIT})

/* The options' command is "OLD... ::: NEW...". */
int contest_open(Contest *contest, const Options *options, Error *error);
void contest_done(Contest *contest);

/* Runs --prepare, and then measures that side's command. Fails if either does. After a signal it gives no
 * report. */
int contest_run(Contest *contest, Side side, Report **ret, Error *error);
