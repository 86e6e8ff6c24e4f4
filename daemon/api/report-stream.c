#include "daemon/api/report-stream.h"

#include <string.h>

#include "daemon/report/build.h"
#include "lib/report/write.h"

/* Some 10 ms of work. */
#define ROWS_AT_ONCE 2048

typedef struct ReportStream {
    Stream stream;
    Request *request;
    ReportParameters parameters;
    char name[PROFILE_NAME_MAX + 1]; /* the profile may end while this waits for its turn */
    char instance[INSTANCE_SIZE];
    Profile *profile; /* while the job runs */
    Job *job;
    Report *report;
    ReportCursor cursor;
} ReportStream;

static void report_stream_free(ReportStream *self) {
    if (self->job)
        job_free(self->job);
    report_freep(&self->report);
    report_parameters_done(&self->parameters);
    free(self);
}

DEFINE_CLEANUP(ReportStream, report_stream_free)

static void report_stream_close(Stream *stream) {
    report_stream_free((ReportStream *)stream);
}

static void build(void *userdata) {
    ReportStream *self = userdata;

    report_build(self->profile, &self->parameters.query, &self->report, &(Error){0});
    self->profile->reader = NULL;
}

/* False while the profile has another reader. */
static bool take_turn(ReportStream *self, Buffer *buffer) {
    self->profile = profile_set_find(self->request->api->profiles, self->name);
    if (self->profile && self->profile->reader)
        return false;
    if (self->profile)
        profile_sweep_if_needed(self->profile);

    buffer->failed |= !self->profile || strcmp(self->profile->instance, self->instance) != 0 ||
                      job_new(build, self, &self->job) < 0;
    if (self->job)
        self->profile->reader = self->job;
    return self->job != NULL;
}

/* The status has been sent, so a failure can only cut the reply short. */
static StreamState report_stream_read(Stream *stream, Buffer *buffer) {
    ReportStream *self = (ReportStream *)stream;

    if (!self->cursor.report) {
        if (!self->job && !take_turn(self, buffer))
            return STREAM_WAITING;
        if (!job_advance(self->job))
            return STREAM_MORE;
        self->cursor.report = self->report;
        buffer->failed |= !self->report;
    }
    return self->report && report_write_next(&self->cursor, buffer) ? STREAM_MORE : STREAM_ENDED;
}

/* Returns 1 if it has been written whole. */
static int build_now(ReportStream *self, Profile *profile, Error *error) {
    Request *request = self->request;

    const int r = report_build(profile, &self->parameters.query, &self->report, error);
    const Report *report = self->cursor.report = self->report;
    if (!report)
        return r;
    while (request->reply.length < REPORT_BYTES_AT_ONCE && !request->reply.failed)
        if (!report_write_next(&self->cursor, &request->reply))
            return request_charge_reply(request, error) ?: 1;
    return request_charge_rows(
        request, report->rows.count + (size_t)report->rows_omitted + report->stacks.count, error);
}

int report_stream_open(Request *request, Profile *profile, ReportParameters *parameters, Error *error) {
    CLEANUP(report_stream_freep) ReportStream *self = malloc(sizeof(ReportStream));
    if (!self)
        return error_no_memory(error);
    *self = (ReportStream){
        .stream = {.read = report_stream_read, .close = report_stream_close},
        .request = request,
        .parameters = *parameters,
    };
    *parameters = (ReportParameters){0};
    memcpy(self->name, profile->spec.name, sizeof(self->name));
    memcpy(self->instance, profile->instance, sizeof(self->instance));

    const size_t rows = report_rows_to_add(profile, &self->parameters.query);
    const int r = rows <= ROWS_AT_ONCE ? build_now(self, profile, error)
                                       : report_check(profile, &self->parameters.query, NULL, error) ?: request_charge_rows(request, rows, error);
    if (r == 0)
        request->stream = &TAKE_PTR(self)->stream;
    return MIN(r, 0);
}
