#pragma once

#include <signal.h>
#include <unistd.h>

/* Stops the process until SIGCONT, so that a test can start or read a profile while nothing moves.
 * The stop comes on the way back to user space, so no call is in flight. It costs one getpid and one kill. */
static inline void hold(void) {
    kill(getpid(), SIGSTOP);
}
