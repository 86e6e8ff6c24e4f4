#include "daemon/history/recorder.h"

#include <utlist.h>

#include "daemon/history/capture.h"
#include "daemon/timer.h"
#include "lib/report/write.h"
#include "lib/util/file.h"

/* A step that ends this soon after a multiple of 10 s counts as ending on it. */
#define SNAP_MS 1000
/* The wall clock has been set if it differs from the monotonic one by more. */
#define JUMP_MS 1000
/* While the disk hangs, later steps are dropped. */
#define UNWRITTEN_MAX 32
/* A mark ends a step, so that it is exact after a restart. Marks may do that so often at once, and then once
 * a minute. */
#define MARK_CUTS 16
#define RETRY_USEC 2000

typedef struct StepTask {
    Task task;
    RecorderPool *pool;
    size_t n_profiles;
    Source source;
    Step step;
    StoredMarks *marks;
} StepTask;

struct Recorder {
    RecorderPool *pool;
    Profile *profile;
    Source source;
    sd_event_source *timer; /* for the end of the step */
    sd_event_source *pump;  /* for the job's next slice */
    Job *job;
    bool wants_cut;
    Task *inquiries; /* that wait for their open step */

    Snapshot *last; /* at the start of the open step; NULL for the profile's */
    int64_t last_ms;

    MarkKeeper marks;
    uint64_t cuts_until_ns; /* each cut for a mark moves it on a minute */
};

static void set_times(const Recorder *recorder, Moment now, bool snaps, Step *step) {
    const Moment before = recorder->last ? recorder->last->taken : recorder->profile->start;
    const int64_t now_ms = (int64_t)(now.realtime_ns / NS_PER_MS);
    const int64_t elapsed_ms = (int64_t)(now.monotonic_ns / NS_PER_MS - before.monotonic_ns / NS_PER_MS);
    const bool has_jumped = llabs(now_ms - (int64_t)(before.realtime_ns / NS_PER_MS) - elapsed_ms) > JUMP_MS;
    const int64_t past_ms = now_ms % STEP_MS;

    step->measured_ms = MAX(elapsed_ms, 1);
    step->start_ms = has_jumped ? MAX(now_ms - elapsed_ms, 0) : recorder->last_ms;
    step->end_ms = MAX(snaps && past_ms < SNAP_MS ? now_ms - past_ms : now_ms, step->start_ms + 1);
}

static void run_step(Task *task, Archive *archive) {
    StepTask *self = (StepTask *)task;
    archive_add(archive, &self->source, &self->step, self->n_profiles, self->marks);
}

static void free_step(Task *task) {
    StepTask *self = (StepTask *)task;

    self->pool->n_unwritten--;
    source_done(&self->source);
    step_done(&self->step);
    free(self->marks);
    free(self);
}

/* With no memory, the step goes on until the next cut. `mark` gets the step's end as its time. */
static void cut(Recorder *recorder, bool snaps, Mark *mark) {
    CLEANUP(boundary_done) Boundary boundary = {0};
    Profile *profile = recorder->profile;
    StepTask *task = calloc(1, sizeof(StepTask));
    if (!task)
        return;

    *task = (StepTask){
        .task = {run_step, free_step}, .pool = recorder->pool, .n_profiles = recorder->pool->n_recorders};
    recorder->pool->n_unwritten++;
    step_init(&task->step, columns_event_count(&profile->columns));
    if (source_copy(&recorder->source, &task->source) < 0 ||
        capture_step(profile, recorder->last, SECTIONS_ALL, &task->step, &boundary) < 0) {
        free_step(&task->task);
        return;
    }
    set_times(recorder, boundary.snapshot->taken, snaps, &task->step);
    recorder->last_ms = task->step.end_ms;
    if (mark)
        mark->time_ms = recorder->last_ms;
    SWAP(recorder->last, boundary.snapshot);
    SWAP(profile->breakdown.callers, boundary.callers);

    if (recorder->pool->n_unwritten > UNWRITTEN_MAX) {
        free_step(&task->task);
        return;
    }
    task->marks = mark_keeper_take_changes(&recorder->marks);
    worker_submit(recorder->pool->worker, &task->task);
}

static void open_and_submit(Recorder *recorder, Inquiry *inquiry) {
    CLEANUP(boundary_done) Boundary boundary = {0};
    Question *question = &inquiry->question;

    inquiry->failure = inquiry->is_abandoned ? -ECANCELED
                                             : capture_step(recorder->profile, recorder->last,
                                                            inquiry->sections, &question->open, &boundary);
    if (inquiry->failure == 0)
        set_times(recorder, boundary.snapshot->taken, false, &question->open);
    if (question->to_ms == TIME_MS_MAX)
        question->to_ms = question->open.end_ms;
    worker_submit(recorder->pool->worker, &inquiry->task);
}

static void do_next(void *userdata) {
    Recorder *recorder = userdata;
    Task *first = recorder->inquiries;

    if (recorder->wants_cut) {
        recorder->wants_cut = false;
        cut(recorder, true, NULL);
    } else if (first) {
        DL_DELETE(recorder->inquiries, first);
        open_and_submit(recorder, (Inquiry *)first);
    }
    recorder->profile->reader = NULL;
}

/* Reading many rows takes a while, so it is a job, and waits for any other reader's. */
static int on_pump(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    Recorder *recorder = userdata;
    Profile *profile = recorder->profile;

    if (!recorder->job && !profile->reader && job_new(do_next, recorder, &recorder->job) == 0)
        profile->reader = recorder->job;
    const bool is_waiting = !recorder->job;
    if (recorder->job && job_advance(recorder->job)) {
        job_free(TAKE_PTR(recorder->job));
        profile_sweep_if_needed(profile);
    }
    if (recorder->job || recorder->wants_cut || recorder->inquiries)
        timer_start(recorder->pump, is_waiting ? RETRY_USEC : 0);
    return 0;
}

static void plan_cut(const Recorder *recorder) {
    timer_start(recorder->timer, (uint64_t)(STEP_MS - wall_time_now() % STEP_MS + 2) * 1000);
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    Recorder *recorder = userdata;

    recorder->wants_cut = true;
    timer_start(recorder->pump, 0);
    plan_cut(recorder);
    return 0;
}

void recorder_ask(Recorder *recorder, Inquiry *inquiry) {
    Question *question = &inquiry->question;

    step_init(&question->open, columns_event_count(&recorder->profile->columns));
    question->open.start_ms = question->open.end_ms = recorder->last_ms;
    inquiry->failure = source_copy(&recorder->source, &question->source);
    if (inquiry->failure < 0 || question->to_ms <= recorder->last_ms) {
        worker_submit(recorder->pool->worker, &inquiry->task);
        return;
    }
    DL_APPEND(recorder->inquiries, &inquiry->task);
    timer_start(recorder->pump, 0);
}

void recorder_note_mark(Profile *profile, uid_t user, const char *name) {
    Recorder *recorder = profile->recorder;
    Mark *mark = marks_own(&profile->marks, user, name);
    const uint64_t minute = 60 * NS_PER_SECOND;
    const uint64_t now = monotonic_ns();

    if (!recorder || !mark_is_stored(name))
        return;
    mark_keeper_note(&recorder->marks, user, name);
    if (!mark || recorder->cuts_until_ns >= now + MARK_CUTS * minute)
        return;
    recorder->cuts_until_ns = MAX(recorder->cuts_until_ns, now) + minute;
    cut(recorder, false, mark);
}

int recorder_load_marks(Recorder *recorder) {
    return mark_keeper_load(&recorder->marks);
}

static void recorder_free(Recorder *recorder) {
    sd_event_source_disable_unref(recorder->timer);
    sd_event_source_disable_unref(recorder->pump);
    snapshot_freep(&recorder->last);
    source_done(&recorder->source);
    free(recorder);
}

DEFINE_CLEANUP(Recorder, recorder_free)

static void recorder_end(Recorder *recorder) {
    if (recorder->job)
        job_free(recorder->job);
    recorder->wants_cut = false;
    while (recorder->inquiries)
        do_next(recorder);
    cut(recorder, false, NULL);
    mark_keeper_end(&recorder->marks, &recorder->pool->left_marks);
    recorder->pool->n_recorders--;
    recorder_free(recorder);
}

static char *describe(const Profile *profile, bool is_public) {
    CLEANUP(report_freep) Report *report = report_new();
    CLEANUP(buffer_done) Buffer text = {0};
    if (!report)
        return NULL;

    profile_describe(profile, !is_public, report);
    report->host = host_describe(&profile->engine->host);
    report->warnings.count = 0;
    report->rows.present = true;
    if (!report_init_row(report, &report->totals) || report->out_of_memory)
        return NULL;
    if (is_public)
        return strdup(report->scope);
    for (ReportCursor cursor = {.report = report}; report_write_next(&cursor, &text);)
        continue;
    return buffer_take(&text);
}

static int make_source(const Profile *profile, Source *source) {
    AUTO_FREE char *boot = NULL;

    file_read_line("/proc/sys/kernel/random/boot_id", &boot);
    snprintf(source->boot, sizeof(source->boot), "%s", boot ? boot : "");
    memcpy(source->profile, profile->spec.name, sizeof(source->profile));
    memcpy(source->instance, profile->instance, sizeof(source->instance));
    memcpy(source->kernel, profile->engine->host.kernel, sizeof(source->kernel));
    source->bit = profile->bit;
    source->public_scope = describe(profile, true);
    source->description = describe(profile, false);
    return source->public_scope && source->description ? 0 : -ENOMEM;
}

int recorder_start(RecorderPool *pool, Profile *profile) {
    CLEANUP(recorder_freep) Recorder *recorder = calloc(1, sizeof(Recorder));
    if (!recorder)
        return -ENOMEM;
    *recorder = (Recorder){.pool = pool,
                           .profile = profile,
                           .last_ms = (int64_t)(profile->start.realtime_ns / NS_PER_MS),
                           .marks = {.worker = pool->worker, .profile = profile}};

    int r = make_source(profile, &recorder->source);
    if (r >= 0)
        r = timer_new(pool->loop, TIMER_EXACT_USEC, on_timer, recorder, &recorder->timer);
    if (r >= 0)
        r = timer_new(pool->loop, TIMER_EXACT_USEC, on_pump, recorder, &recorder->pump);
    if (r >= 0)
        r = recorder_load_marks(recorder);
    if (r < 0)
        return r;

    mark_keeper_inherit(&recorder->marks, pool->left_marks);
    plan_cut(recorder);
    pool->n_recorders++;
    profile->breakdown.callers.columns = profile->columns.count;
    profile->end_recorder = recorder_end;
    profile->recorder = TAKE_PTR(recorder);
    return 0;
}
