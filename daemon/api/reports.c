#include "daemon/api/handlers.h"
#include "daemon/api/parameters.h"
#include "daemon/report/build.h"
#include "lib/report/write.h"
#include "lib/stacks/export.h"

/* The graph brings its own script and style, and the page frames it. */
#define FLAME_GRAPH_POLICY \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-ancestors 'self'"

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

static int make_report(Request *request, const char *name, ReportQuery *query, Report **ret, Error *error) {
    Profile *profile;

    int r = request_find_profile(request, name, &profile, error);
    if (r >= 0)
        r = access_check_query(&request->api->policy, request->role, query, error);
    if (r >= 0)
        r = request_identify_viewer(request, query->pids.count + query->tids.count > 0, &query->viewer,
                                    error);
    return r < 0 ? r : report_build(profile, query, ret, error);
}

static int serve_report(Request *request, const char *name, const char *syscalls, Error *error) {
    CLEANUP(report_parameters_done) ReportParameters parameters = {0};
    CLEANUP(report_freep) Report *report = NULL;

    int r = report_parameters_parse(&request->target, syscalls, &parameters, error);
    if (r >= 0)
        r = make_report(request, name, &parameters.query, &report, error);
    if (r < 0)
        return r;
    ReportCursor cursor = {.report = report};
    while (request->reply.length < REPORT_BYTES_AT_ONCE && !request->reply.failed)
        if (!report_write_next(&cursor, &request->reply))
            return request_charge_reply(request, error);

    r = request_charge_rows(request, report->rows.count + (size_t)report->rows_omitted + report->stacks.count,
                            error);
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

int handle_syscalls(Request *request, Error *error) {
    return serve_report(request, "default", request->captures[0], error);
}

int handle_report(Request *request, Error *error) {
    return serve_report(request, request->captures[0], NULL, error);
}

int handle_stacks(Request *request, Error *error) {
    CLEANUP(report_parameters_done) ReportParameters parameters = {0};
    CLEANUP(report_freep) Report *report = NULL;

    int r = stacks_parameters_parse(&request->target, &parameters, error);
    if (r < 0)
        return r;
    const StackFormat *format = stack_format_find(parameters.format ? parameters.format : "json");
    if (!format)
        return error_set(error, EINVAL, "bad-parameter", "format: '%.64s' is not json, folded, svg or pprof",
                         parameters.format);
    r = make_report(request, request->captures[0], &parameters.query, &report, error);
    if (r < 0)
        return r;

    format->write(report, &request->reply);
    request->content_type = format->content_type;
    request->security_policy = FLAME_GRAPH_POLICY;
    return request_charge_reply(request, error);
}
