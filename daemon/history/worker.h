#pragma once

/* The thread that has the archive, so that the event loop never waits for the disk. It runs tasks in the
 * order in which they came. */

#include <systemd/sd-event.h>

#include "daemon/history/archive.h"

typedef struct Task {
    void (*run)(struct Task *task, Archive *archive); /* on the thread */
    void (*finish)(struct Task *task);                /* then on the event loop; it may free the task */
    struct Task *prev, *next;
} Task;

typedef struct HistoryStatus {
    char folder[PATH_MAX]; /* "" in memory */
    uint64_t bytes;
    uint64_t limit;
    int64_t start_ms;
    unsigned upsets;
    char reason[768]; /* "" when all is well */
} HistoryStatus;

typedef struct Worker Worker;

/* `notice` is told each new reason. */
int worker_new(sd_event *loop, NoticeHandler notice, Worker **ret);
/* Waits some seconds for the tasks, and gives up on a disk that hangs. */
void worker_free(Worker *worker);

void worker_submit(Worker *worker, Task *task);
/* Tasks that are not finished. */
size_t worker_backlog(const Worker *worker);
/* Finishes them without the event loop, for that long at most. */
void worker_wait(Worker *worker, int timeout_ms);
/* As of the last task that was finished. */
const HistoryStatus *worker_status(const Worker *worker);
