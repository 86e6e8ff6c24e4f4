/* Requests that history answers. The reply is made on the worker's thread while the connection waits. */

#include "daemon/api/history.h"

#include "daemon/history/answer/answer.h"
#include "daemon/history/answer/series.h"
#include "lib/report/write.h"

/* Less than a client waits. */
#define PATIENCE_NS (20 * NS_PER_SECOND)
/* While the disk hangs, abandoned questions must not pile up. */
#define BACKLOG_MAX 64

typedef struct HistoryRequest {
    Inquiry inquiry;
    Pending pending;
    ReportParameters parameters;
    HistoryReply kind;
    char profile[PROFILE_NAME_MAX + 1];
    char instance[INSTANCE_SIZE];
    char event[EVENT_TEXT_MAX + 1];
    int64_t step_ms;
    uint64_t deadline_ns;

    Usage *usage; /* while the request waits for the worker */
    bool is_asked;
    bool is_done;
    int result;
    Error error;
    Buffer reply;
} HistoryRequest;

static HistoryRequest *of_pending(Pending *pending) {
    return (HistoryRequest *)((char *)pending - offsetof(HistoryRequest, pending));
}

static void history_request_free(HistoryRequest *self) {
    question_done(&self->inquiry.question);
    report_parameters_done(&self->parameters);
    buffer_done(&self->reply);
    free(self);
}

DEFINE_CLEANUP(HistoryRequest, history_request_free)

static int answer(HistoryRequest *self, Archive *archive) {
    const Question *question = &self->inquiry.question;
    CLEANUP(report_freep) Report *report = NULL;

    if (self->inquiry.failure < 0)
        return error_set(&self->error, -self->inquiry.failure, "no-memory",
                         "cannot read the profile's sums: %s", strerror(-self->inquiry.failure));
    if (self->kind.is_series)
        return history_series(archive, question, *self->event ? self->event : NULL, self->step_ms,
                              &self->reply, &self->error);

    const int r = history_report(archive, question, &report, &self->error);
    if (r == 0 && self->kind.stacks)
        self->kind.stacks->write(report, &self->reply);
    else if (r == 0)
        for (ReportCursor cursor = {.report = report}; report_write_next(&cursor, &self->reply);)
            continue;
    return r;
}

static void run(Task *task, Archive *archive) {
    HistoryRequest *self = (HistoryRequest *)task;

    if (!self->inquiry.is_abandoned)
        self->result = answer(self, archive);
}

static void finish(Task *task) {
    HistoryRequest *self = (HistoryRequest *)task;

    self->is_done = true;
    if (self->inquiry.is_abandoned)
        history_request_free(self);
}

static void close_pending(Pending *pending) {
    HistoryRequest *self = of_pending(pending);

    if (self->usage)
        self->usage->asks_history = false;
    if (self->is_asked && !self->is_done)
        self->inquiry.is_abandoned = true;
    else
        history_request_free(self);
}

/* A client has one question with the worker at a time, so that others get their turn. */
static int poll_pending(Pending *pending, Request *request, Error *error) {
    HistoryRequest *self = of_pending(pending);

    if (self->is_done) {
        SWAP(request->reply, self->reply);
        *error = self->error;
        return self->result ?: request_charge_reply(request, error) ?: 1;
    }
    if (monotonic_ns() > self->deadline_ns)
        return error_set(error, EAGAIN, "no-resources", "history does not answer. Its disk may be slow");
    if (self->is_asked || request->usage->asks_history ||
        worker_backlog(request->api->history->worker) > BACKLOG_MAX)
        return 0;

    const Profile *profile = profile_set_find(request->api->profiles, self->profile);
    if (!profile || strcmp(profile->instance, self->instance) != 0)
        return error_set(error, EAGAIN, "no-resources", "the profile has just been changed. Ask again");
    self->is_asked = true;
    self->usage = request->usage;
    self->usage->asks_history = true;
    recorder_ask(profile->recorder, &self->inquiry);
    return 0;
}

static int parse_versus(const char *text, Versus *ret, Error *error) {
    *ret = !text ? VERSUS_NONE : strcmp(text, "boot") == 0 ? VERSUS_BOOT : VERSUS_PREVIOUS;
    return *ret == VERSUS_PREVIOUS && strcmp(text, "previous") != 0
               ? error_set(error, EINVAL, "bad-parameter", "versus: '%.64s' is not previous or boot", text)
               : 0;
}

static int parse_series(HistoryRequest *self, const Profile *profile, const ReportParameters *parameters,
                        Error *error) {
    uint64_t ns = 0;
    size_t event;

    if (parameters->step && parse_duration(parameters->step, &ns, NULL) == 0)
        for (unsigned tier = 0; tier < TIERS; tier++)
            self->step_ms =
                (uint64_t)tiers[tier].step_ms * NS_PER_MS == ns ? tiers[tier].step_ms : self->step_ms;
    if (parameters->step && self->step_ms == 0)
        return error_set(error, EINVAL, "bad-parameter", "step: '%.64s' is not 10s, 1m, 10m or 2h",
                         parameters->step);
    if (parameters->limit > SERIES_LINES_MAX)
        return error_set(error, EINVAL, "bad-parameter", "limit: a series has at most %d lines",
                         SERIES_LINES_MAX);
    if (!parameters->event)
        return 0;
    const int r = columns_find(&profile->columns, parameters->event, &event, error);
    if (r == 0)
        snprintf(self->event, sizeof(self->event), "%s", columns_event_name(&profile->columns, event));
    return r;
}

int history_serve(Request *request, Profile *profile, ReportParameters *parameters, HistoryReply kind,
                  Error *error) {
    if (!parameters->query.since && !parameters->until && !parameters->versus)
        return 0;
    CLEANUP(history_request_freep) HistoryRequest *self = calloc(1, sizeof(HistoryRequest));
    if (!self)
        return error_no_memory(error);

    Question *question = &self->inquiry.question;
    Versus versus;
    const int r = parse_versus(parameters->versus, &versus, error)
                      ?: parse_series(self, profile, kind.is_series ? parameters : &(ReportParameters){0}, error)
                      ?: question_init(question, profile, &parameters->query, versus, kind.is_series, error);
    if (r <= 0)
        return r;

    self->inquiry.task = (Task){.run = run, .finish = finish};
    self->inquiry.sections = kind.is_series ? question_row_sections(question) : question_sections(question);
    self->pending = (Pending){poll_pending, close_pending};
    self->kind = kind;
    self->deadline_ns = monotonic_ns() + PATIENCE_NS;
    memcpy(self->profile, profile->spec.name, sizeof(self->profile));
    memcpy(self->instance, profile->instance, sizeof(self->instance));
    SWAP(self->parameters, *parameters);
    request->pending = &TAKE_PTR(self)->pending;
    return 1;
}

/* The folder and the reason tell of the configuration, which a reader over TCP may not see. */
void history_write_status(const Request *request, JsonWriter *writer) {
    const Worker *worker = request->api->history->worker;
    const bool is_local = request->role != ROLE_REMOTE;
    IsoTime start;

    if (!worker) {
        jw_null(writer, "history");
        return;
    }
    const HistoryStatus *status = worker_status(worker);
    jw_object_begin(writer, "history");
    jw_string(writer, "directory", is_local && *status->folder ? status->folder : NULL);
    jw_bool(writer, "on_disk", *status->folder);
    jw_uint(writer, "bytes", status->bytes);
    jw_uint(writer, "limit", status->limit);
    jw_string(writer, "start",
              status->start_ms > 0 ? iso_time((uint64_t)status->start_ms * NS_PER_MS, &start) : NULL);
    jw_string(writer, "reason", !*status->reason ? NULL : is_local ? status->reason : "see the daemon's log");
    jw_object_end(writer);
}
