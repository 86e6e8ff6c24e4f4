#pragma once

/* One thread's passes through named regions. */

#include "lib/pmusys/totals.h"

#define RECORDER_DEPTH 64

typedef struct Stamp {
    uint64_t times[GROUP_TIMES];
    uint64_t columns[COLUMNS_MAX];
} Stamp;

typedef struct Pass {
    Region *region;
    uint64_t serial;
    Stamp start; /* the recorder's `elapsed` */
} Pass;

typedef struct Recorder {
    struct Recorder *next; /* in the process */
    pthread_mutex_t lock;  /* of `totals`, which an exit or a fork in another thread needs whole */
    Totals totals;
    Group group;
    bool unreadable;
    Bias bias;        /* of a pass, in itself */
    Bias nested_bias; /* of a pass in those around it */
    Stamp start;      /* of the last stretch */
    Stamp end;
    Stamp elapsed;   /* in all stretches */
    uint64_t serial; /* of the last pass that began */
    size_t depth;
    Pass passes[RECORDER_DEPTH];
} Recorder;

/* NULL when out of memory. */
Recorder *recorder_new(const Choice *choice);
void recorder_free(Recorder *recorder);
/* pmusys_begin() and pmusys_end() must lead to this recorder by now, since their cost is part of the bias. */
void recorder_calibrate(Recorder *recorder, const Choice *choice);

int recorder_begin(Recorder *recorder, const char *name);
int recorder_end(Recorder *recorder, const char *name);
/* Counts the open passes from that depth inwards as lost. */
void recorder_abandon(Recorder *recorder, size_t depth);
