#pragma once

/* A list of events, cut down to what this process may count. */

#include "lib/events/event.h"

typedef struct Choice {
    EventList events;
    size_t n_core_pmus;
    unsigned times; /* a bit for each Time that the list named. They are not among the events */
} Choice;

/* Where the kernel allows only user mode, an event gets that encoding and ":u" on its name. */
int choice_make(const char *text, Choice *ret, Error *error);
void choice_done(Choice *choice);

/* Opens a counter on the calling thread, alone if `leader` is -1. Returns a descriptor or a negative errno.
 */
int counter_open(const struct perf_event_attr *attr, int leader);

static inline bool is_denial(int result) {
    return result == -EACCES || result == -EPERM;
}

#define REASON_NOT_A_COUNTER "the library does not measure it. For the thread's CPU time, count task-clock"
