#pragma once

#include <systemd/sd-event.h>

#include "lib/util/error.h"

#define REFUSAL_SLOTS 8

/* Turns connections away with an error that the client can read.
 *
 * A socket that is closed at once fails the client's send, and most clients then never read the reply. So it
 * is kept for a moment, in one of a few descriptors that are always open. Giving one of those up is also
 * what makes room to accept a connection when descriptors have run out. */
typedef struct Refusals {
    int placeholder;
    int slots[REFUSAL_SLOTS];
    unsigned oldest;
    sd_event_source *timer;
    uint64_t next_log_usec;
    unsigned unlogged;
} Refusals;

/* It must be released after a failure too. */
int refusals_init(Refusals *refusals, sd_event *loop, Error *error);
void refusals_done(Refusals *refusals);

/* Sends the error, logs it, and takes over the socket. */
void refusals_send(Refusals *refusals, int fd, const Error *error);
/* Frees one descriptor, for a connection that then goes to refusals_send(). */
void refusals_make_room(Refusals *refusals);
/* Logs at most one line in ten seconds. */
void refusals_log(Refusals *refusals, const Error *error);
