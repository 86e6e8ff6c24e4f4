#include "daemon/api/handlers.h"
#include "daemon/api/parameters.h"
#include "daemon/report/build.h"
#include "lib/report/write.h"

/* A report that its reader has not taken yet. */
typedef struct ReportStream {
    Stream stream;
    Report *report;
    ReportCursor cursor;
} ReportStream;

static StreamState report_stream_read(Stream *stream, Buffer *buffer) {
    return report_write_next(&((ReportStream *)stream)->cursor, buffer) ? STREAM_MORE : STREAM_ENDED;
}

static void report_stream_close(Stream *stream) {
    ReportStream *self = (ReportStream *)stream;

    report_free(self->report);
    free(self);
}

static int reply_with_report(Request *request, Profile *profile, const ReportQuery *query, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;

    int r = report_build(profile, query, &report, error);
    if (r < 0)
        return r;
    ReportCursor cursor = {.report = report};
    while (request->reply.length < REPORT_BYTES_AT_ONCE && !request->reply.failed)
        if (!report_write_next(&cursor, &request->reply))
            return 0;

    r = request_charge_rows(request, report->rows.count + (size_t)report->rows_omitted, error);
    if (r < 0)
        return r;
    ReportStream *self = malloc(sizeof(ReportStream));
    if (!self)
        return error_no_memory(error);

    *self = (ReportStream){
        .stream = {.read = report_stream_read, .close = report_stream_close},
        .report = TAKE_PTR(report),
        .cursor = cursor,
    };
    request->stream = &self->stream;
    return 0;
}

static int serve_report(Request *request, const char *name, const char *syscalls, Error *error) {
    CLEANUP(report_parameters_done) ReportParameters parameters = {0};
    ReportQuery *query = &parameters.query;
    Profile *profile;

    int r = request_find_profile(request, name, &profile, error);
    if (r < 0)
        return r;
    r = report_parameters_parse(&request->target, syscalls, &parameters, error);
    if (r >= 0)
        r = access_check_query(request->role, query, error);
    if (r >= 0)
        r = request_identify_viewer(request, query->pids.count + query->tids.count > 0, &query->viewer,
                                    error);
    return r < 0 ? r : reply_with_report(request, profile, query, error);
}

int handle_syscalls(Request *request, Error *error) {
    return serve_report(request, "default", request->captures[0], error);
}

int handle_report(Request *request, Error *error) {
    return serve_report(request, request->captures[0], NULL, error);
}
