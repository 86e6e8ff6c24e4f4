#include "daemon/history/worker.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <syslog.h>
#include <utlist.h>

#define LAST_WAIT_SECONDS 5

struct Worker {
    /* The event loop's. */
    NoticeHandler notice;
    sd_event_source *source;
    pthread_t thread;
    size_t backlog;
    HistoryStatus status;

    /* Shared. */
    int signal_fd;
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    Task *waiting;
    Task *done;
    bool must_stop;
    HistoryStatus latest;

    Archive archive; /* the thread's */
};

static void describe(const Archive *archive, HistoryStatus *status) {
    const Database *database = &archive->database;
    const bool on_disk = database->lock >= 0;

    snprintf(status->folder, sizeof(status->folder), "%s", on_disk ? database->folder : "");
    snprintf(status->reason, sizeof(status->reason), "%s",
             *archive->failure ? archive->failure : database->trouble);
    status->bytes = database_bytes(database);
    status->limit = on_disk ? database->limit : HISTORY_BYTES_IN_MEMORY;
    status->start_ms = archive->start_ms;
    status->upsets = archive->upsets;
}

/* NULL when it is to stop. */
static Task *next_task(Worker *worker) {
    pthread_mutex_lock(&worker->mutex);
    while (!worker->waiting && !worker->must_stop)
        pthread_cond_wait(&worker->has_work, &worker->mutex);
    Task *task = worker->waiting;
    if (task)
        DL_DELETE(worker->waiting, task);
    pthread_mutex_unlock(&worker->mutex);
    return task;
}

static void *work(void *userdata) {
    Worker *worker = userdata;
    HistoryStatus status;

    pthread_setname_np(pthread_self(), "pmusysd-history");
    for (Task *task; (task = next_task(worker));) {
        task->run(task, &worker->archive);
        describe(&worker->archive, &status);
        pthread_mutex_lock(&worker->mutex);
        worker->latest = status;
        DL_APPEND(worker->done, task);
        pthread_mutex_unlock(&worker->mutex);
        eventfd_write(worker->signal_fd, 1);
    }
    archive_close(&worker->archive);
    return NULL;
}

static void finish_tasks(Worker *worker) {
    eventfd_t count;

    eventfd_read(worker->signal_fd, &count);
    pthread_mutex_lock(&worker->mutex);
    Task *task = TAKE_PTR(worker->done);
    const bool is_news = strcmp(worker->status.reason, worker->latest.reason) != 0;
    worker->status = worker->latest;
    pthread_mutex_unlock(&worker->mutex);

    if (is_news && *worker->status.reason)
        worker->notice(LOG_WARNING, worker->status.reason);
    else if (is_news)
        worker->notice(LOG_INFO, "history is being kept as configured");
    for (Task *next; task; task = next) {
        next = task->next;
        worker->backlog--;
        task->finish(task);
    }
}

static int on_done(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *userdata) {
    finish_tasks(userdata);
    return 0;
}

int worker_new(sd_event *loop, NoticeHandler notice, Worker **ret) {
    AUTO_CLOSE int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return -errno;
    AUTO_FREE Worker *worker = malloc(sizeof(Worker));
    if (!worker)
        return -ENOMEM;
    *worker = (Worker){.notice = notice,
                       .signal_fd = fd,
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .has_work = PTHREAD_COND_INITIALIZER,
                       .archive = ARCHIVE_INIT};

    int r = sd_event_add_io(loop, &worker->source, fd, EPOLLIN, on_done, worker);
    if (r >= 0)
        r = -pthread_create(&worker->thread, NULL, work, worker);
    if (r < 0) {
        sd_event_source_disable_unref(worker->source);
        return r;
    }
    TAKE_FD(fd);
    *ret = TAKE_PTR(worker);
    return 0;
}

void worker_free(Worker *worker) {
    const struct timespec deadline = {.tv_sec = time(NULL) + LAST_WAIT_SECONDS + 1};

    sd_event_source_disable_unref(worker->source);
    pthread_mutex_lock(&worker->mutex);
    worker->must_stop = true;
    pthread_cond_signal(&worker->has_work);
    pthread_mutex_unlock(&worker->mutex);
    if (pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0) {
        worker->notice(LOG_WARNING, "the disk does not answer, so the last steps of history are lost");
        return;
    }
    finish_tasks(worker);
    close(worker->signal_fd);
    free(worker);
}

void worker_submit(Worker *worker, Task *task) {
    worker->backlog++;
    pthread_mutex_lock(&worker->mutex);
    DL_APPEND(worker->waiting, task);
    pthread_cond_signal(&worker->has_work);
    pthread_mutex_unlock(&worker->mutex);
}

size_t worker_backlog(const Worker *worker) {
    return worker->backlog;
}

void worker_wait(Worker *worker, int timeout_ms) {
    const uint64_t deadline = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;

    for (uint64_t now; worker->backlog > 0 && (now = monotonic_ns()) < deadline; finish_tasks(worker))
        poll(&(struct pollfd){.fd = worker->signal_fd, .events = POLLIN}, 1,
             (int)((deadline - now) / NS_PER_MS) + 1);
}

const HistoryStatus *worker_status(const Worker *worker) {
    return &worker->status;
}
