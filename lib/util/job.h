#pragma once

/* Long work in slices, for an event loop. A job has a thread for its stack alone: it runs only while its
 * owner waits in job_advance(), so nothing needs a lock. */

#include <stdbool.h>

typedef struct Job Job;

/* It does not run yet. Returns 0 or a negative errno. */
int job_new(void (*run)(void *userdata), void *userdata, Job **ret);
/* Lets it run for some 2 ms. Returns whether it has ended. */
bool job_advance(Job *job);
void job_finish(Job *job);
/* Finishes it first. */
void job_free(Job *job);

/* A place where the job may be paused. It does nothing outside one. */
void job_yield(void);
