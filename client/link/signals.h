#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

#define NO_DEADLINE UINT64_MAX

/* The signals that ask a command to stop, taken as events, so that it can report and tidy up first.
 * SIGPIPE is put off until signals_done(): a reader that goes away still ends the program in silence. */
typedef struct Signals {
    int fd;
    sigset_t caught;
    sigset_t original_mask; /* for a program that is run */
    int command;            /* a pidfd to pass them on to, or -1 */
    int received;           /* the latest, or 0 */
    uint64_t received_ns;   /* of the first, by monotonic_ns() */
    bool gave_up;           /* a wait for the daemon ran out, so no later one begins */
} Signals;

#define SIGNALS_INIT ((Signals){.fd = -1, .command = -1})

int signals_catch(Signals *signals, Error *error);
void signals_done(Signals *signals);

#define SIGNALS_WAIT_MAX 3
/* Waits for a new signal, for one of `fds`, or until monotonic_ns() reaches the deadline. While signals are
 * caught, a wait that does not go through here cannot be interrupted. */
void signals_wait(Signals *signals, struct pollfd *fds, size_t n_fds, uint64_t deadline);
