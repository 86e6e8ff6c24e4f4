#pragma once

#include "client/link/signals.h"

/* The command that `stat`, `trace` or `compare` runs. */
typedef struct Child {
    pid_t pid;
    int pidfd;
    int gate; /* holds it before its execve */
    int news; /* poll this, then call child_read_news() */
    pid_t keeper;
    bool running;
    bool has_descendants; /* itself included */
    int status;           /* as a shell gives it */
} Child;

#define CHILD_INIT ((Child){.pidfd = -1, .gate = -1, .news = -1})

/* Makes the process, and holds it just before it runs `program`. `streams` are its standard input, output
 * and error, or NULL for those of pmusys. */
int child_start(Child *child, const char *program, char *const *argv, const int *streams,
                const Signals *signals, Error *error);
/* Returns once the program runs, or with execve's errno. */
int child_release(Child *child);
void child_read_news(Child *child);
void child_signal(const Child *child, int number);
/* A command that is still held never runs. One that is running is left to run. */
void child_done(Child *child);
