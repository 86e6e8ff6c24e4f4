#pragma once

/* Cuts a configured profile's time into steps, and hands them to the worker. */

#include "daemon/history/mark-keeper.h"
#include "daemon/history/question.h"

/* What all recorders share. */
typedef struct RecorderPool {
    sd_event *loop;
    Worker *worker;
    size_t n_recorders;
    size_t n_unwritten;    /* steps */
    LeftMarks *left_marks; /* to be cleared once all successors have started */
} RecorderPool;

typedef struct Recorder Recorder;

/* It becomes the profile's, and stores the last step when that ends. */
int recorder_start(RecorderPool *pool, Profile *profile);
/* Adds those of the archive that the profile lacks. */
int recorder_load_marks(Recorder *recorder);
/* After a mark of any profile has been set or deleted. */
void recorder_note_mark(Profile *profile, uid_t user, const char *name);

typedef struct Inquiry {
    Task task;
    Question question;
    unsigned sections; /* that it reads */
    int failure;       /* to fill in the question */
    _Atomic bool is_abandoned;
} Inquiry;

/* Gives the question its source and its open step, and submits the task. A `to_ms` of TIME_MS_MAX becomes
 * the present. */
void recorder_ask(Recorder *recorder, Inquiry *inquiry);
