#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

#define NO_DEADLINE UINT64_MAX

/* The signals that ask a command to stop, taken as events, so that it can report and tidy up first.
 * SIGPIPE is put off until signals_done(): a reader that goes away still ends the program in silence. */
typedef struct Signals {
    int fd;
    sigset_t caught;
    sigset_t original_mask; /* for a program that is run */
} Signals;

#define SIGNALS_INIT ((Signals){.fd = -1})

typedef struct Signal {
    int number; /* 0 when none has come */
    bool from_terminal;
} Signal;

int signals_catch(Signals *signals, Error *error);
void signals_done(Signals *signals);

#define SIGNALS_WAIT_MAX 3
/* Waits for a signal, for one of `fds`, or until monotonic_ns() reaches the deadline. */
Signal signals_wait(const Signals *signals, struct pollfd *fds, size_t n_fds, uint64_t deadline);
