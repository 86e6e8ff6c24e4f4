#include "lib/util/job.h"

#include <pthread.h>
#include <semaphore.h>

#include "lib/util/clock.h"
#include "lib/util/macros.h"

#define SLICE_NS (2 * NS_PER_MS)

struct Job {
    void (*run)(void *userdata);
    void *userdata;
    pthread_t thread;
    sem_t resumed;
    sem_t paused;
    uint64_t deadline_ns;
    bool has_ended;
};

static _Thread_local Job *current;

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *job_main(void *userdata) {
    current = userdata;
    await(&current->resumed);
    current->run(current->userdata);
    current->has_ended = true;
    sem_post(&current->paused);
    return NULL;
}

int job_new(void (*run)(void *userdata), void *userdata, Job **ret) {
    AUTO_FREE Job *job = malloc(sizeof(Job));
    if (!job)
        return -ENOMEM;
    *job = (Job){.run = run, .userdata = userdata};
    sem_init(&job->resumed, 0, 0);
    sem_init(&job->paused, 0, 0);

    const int r = pthread_create(&job->thread, NULL, job_main, job);
    if (r == 0)
        *ret = TAKE_PTR(job);
    return -r;
}

static bool run_until(Job *job, uint64_t deadline_ns) {
    if (!job->has_ended) {
        job->deadline_ns = deadline_ns;
        sem_post(&job->resumed);
        await(&job->paused);
    }
    return job->has_ended;
}

bool job_advance(Job *job) {
    return run_until(job, monotonic_ns() + SLICE_NS);
}

void job_finish(Job *job) {
    run_until(job, UINT64_MAX);
}

void job_free(Job *job) {
    job_finish(job);
    pthread_join(job->thread, NULL);
    free(job);
}

void job_yield(void) {
    if (current && monotonic_ns() >= current->deadline_ns) {
        sem_post(&current->paused);
        await(&current->resumed);
    }
}
