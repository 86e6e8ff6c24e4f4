/* Named regions in a whole process: a recorder for each thread, forks, and the report at exit. */

#include <locale.h>
#include <string.h>

#include "lib/pmusys/output.h"
#include "lib/pmusys/recorder.h"
#include "lib/pmusys/summary.h"
#include "lib/util/clock.h"

static struct {
    pthread_once_t once;
    int failure; /* of the set-up */
    pthread_key_t key;
    Choice choice;
    Destination destination;
    pthread_mutex_t lock; /* of what follows. It is taken before a recorder's */
    pid_t pid;            /* 0 until a pass has begun in this process */
    Period period;
    Recorder *recorders;
    Totals totals; /* of the threads that have ended */
} process = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    Recorder *recorder;
    volatile bool busy; /* so that a signal handler or a malloc() with regions of its own cannot re-enter */
} thread __attribute__((tls_model("initial-exec")));

static void end_thread(void *pointer) {
    Recorder *recorder = pointer;

    thread.busy = true;
    pthread_mutex_lock(&process.lock);
    Recorder **link = &process.recorders;
    while (*link != recorder)
        link = &(*link)->next;
    *link = recorder->next;
    recorder_abandon(recorder, 0);
    totals_add(&process.totals, &recorder->totals);
    pthread_mutex_unlock(&process.lock);

    recorder_free(recorder);
    thread.recorder = NULL;
    thread.busy = false;
}

static void lock_all(void) {
    thread.busy = true;
    pthread_mutex_lock(&process.lock);
    for (Recorder *recorder = process.recorders; recorder; recorder = recorder->next)
        pthread_mutex_lock(&recorder->lock);
}

static void unlock_all(void) {
    for (Recorder *recorder = process.recorders; recorder; recorder = recorder->next)
        pthread_mutex_unlock(&recorder->lock);
    pthread_mutex_unlock(&process.lock);
    thread.busy = false;
}

/* The counters that a child inherits count its parent, so it starts afresh. */
static void start_child(void) {
    unlock_all();
    thread.busy = true;
    while (process.recorders) {
        Recorder *recorder = process.recorders;
        process.recorders = recorder->next;
        recorder_free(recorder);
    }
    totals_clear(&process.totals);
    pthread_setspecific(process.key, NULL);
    process.pid = 0;
    thread.recorder = NULL;
    thread.busy = false;
}

static int configure(Error *error) {
    const char *events = secure_getenv("PMUSYS_EVENTS");
    const int r = choice_make(events && *events ? events : "auto", &process.choice, error);
    if (r < 0) {
        error_prefix(error, "PMUSYS_EVENTS: ");
        return r;
    }

    process.totals.n_columns = process.choice.events.count + 1;
    if (destination_init(&process.destination, secure_getenv("PMUSYS_REPORT")) < 0 ||
        pthread_key_create(&process.key, end_thread) != 0 ||
        pthread_atfork(lock_all, unlock_all, start_child) != 0)
        return error_no_memory(error);
    return 0;
}

static void set_up(void) {
    Error error;
    process.failure = configure(&error);
    if (process.failure < 0)
        output_complain("%s. No region is measured.", error.message);
}

static int add_recorder(void) {
    pthread_once(&process.once, set_up);
    if (process.failure < 0)
        return process.failure;

    Recorder *recorder = recorder_new(&process.choice);
    if (!recorder)
        return -ENOMEM;
    if (pthread_setspecific(process.key, recorder) != 0) {
        recorder_free(recorder);
        return -ENOMEM;
    }

    thread.recorder = recorder;
    thread.busy = false;
    recorder_calibrate(recorder, &process.choice);
    thread.busy = true;

    pthread_mutex_lock(&process.lock);
    if (process.pid == 0) {
        process.pid = getpid();
        process.period = (Period){realtime_ns(), monotonic_ns()};
    }
    recorder->next = process.recorders;
    process.recorders = recorder;
    pthread_mutex_unlock(&process.lock);
    return 0;
}

__attribute__((noinline, cold)) static int start_thread(void) {
    const int saved = errno;
    int cancel_state = 0;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const int r = add_recorder();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
    return r;
}

int pmusys_begin(const char *name) {
    if (!name || thread.busy)
        return name ? -EBUSY : -EINVAL;

    thread.busy = true;
    int r = thread.recorder ? 0 : start_thread();
    /* A fork that runs no handlers, such as _Fork(), leaves a recorder whose pages are gone. */
    if (r == 0)
        r = group_is_inherited(&thread.recorder->group) ? -EPERM : recorder_begin(thread.recorder, name);
    thread.busy = false;
    return r;
}

int pmusys_end(const char *name) {
    if (!name || thread.busy)
        return name ? -EBUSY : -EINVAL;
    if (!thread.recorder || group_is_inherited(&thread.recorder->group))
        return -ENOENT;

    thread.busy = true;
    const int r = recorder_end(thread.recorder, name);
    thread.busy = false;
    return r;
}

/* A destructor runs after the program's own exit handlers, whose regions are then in the report. */
__attribute__((destructor)) static void report_at_exit(void) {
    if (__atomic_load_n(&process.pid, __ATOMIC_RELAXED) != getpid())
        return;
    if (thread.busy) {
        output_complain("there is no report: a signal handler called exit() inside the library");
        return;
    }

    CLEANUP(totals_clear) Totals totals = {.n_columns = process.totals.n_columns};
    lock_all();
    totals_add(&totals, &process.totals);
    for (const Recorder *recorder = process.recorders; recorder; recorder = recorder->next)
        totals_add(&totals, &recorder->totals);
    unlock_all();

    /* The program's locale may write numbers with a comma. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t theirs = uselocale(plain);
    CLEANUP(report_freep) Report *report = summary_make(&process.choice, &totals, process.period);
    if (report)
        output_report(report, &process.destination);
    else
        output_complain("there is no report: out of memory");
    uselocale(theirs);
    if (plain)
        freelocale(plain);
}
