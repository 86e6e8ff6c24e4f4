#include "daemon/history/history.h"

#include <syslog.h>

/* So that the first request finds the marks, unless the disk is slow. */
#define FIRST_WAIT_MS 1000

typedef struct OpenTask {
    Task task;
    uint64_t limit;
    char folder[PATH_MAX];
} OpenTask;

static void run_open(Task *task, Archive *archive) {
    const OpenTask *self = (OpenTask *)task;
    archive_open(archive, self->folder, self->limit);
}

static void free_open(Task *task) {
    free(task);
}

static int configure(History *history, ProfileSet *set, const char *folder, uint64_t limit) {
    OpenTask *task = malloc(sizeof(OpenTask));
    if (!task)
        return -ENOMEM;
    *task = (OpenTask){.task = {run_open, free_open}, .limit = limit};
    snprintf(task->folder, sizeof(task->folder), "%s", folder);
    worker_submit(history->worker, &task->task);

    int r = 0;
    for (size_t i = 0; r == 0 && i < set->count; i++)
        if (set->profiles[i]->spec.configured && !set->profiles[i]->recorder)
            r = recorder_start(history, set->profiles[i]);
        else if (set->profiles[i]->recorder && limit > 0 && *folder &&
                 strcmp(folder, worker_status(history->worker)->folder) != 0)
            r = recorder_load_marks(set->profiles[i]->recorder);
    return r;
}

void history_configure(History *history, sd_event *loop, ProfileSet *set, const char *folder,
                       uint64_t limit) {
    const bool is_first = !history->worker;

    history->loop = loop;
    const int r = (is_first ? worker_new(loop, set->engine.notice, &history->worker) : 0)
                      ?: configure(history, set, folder, limit);
    left_marks_clear(&history->left_marks);
    if (r < 0)
        engine_notice(&set->engine, LOG_WARNING, "cannot keep history: %s", strerror(-r));
    else if (is_first)
        worker_wait(history->worker, FIRST_WAIT_MS);
}

void history_done(History *history) {
    left_marks_clear(&history->left_marks);
    if (history->worker)
        worker_free(history->worker);
}
