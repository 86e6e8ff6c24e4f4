#include "daemon/api/handlers.h"
#include "daemon/api/history.h"
#include "daemon/api/report-stream.h"
#include "daemon/report/build.h"
#include "lib/stacks/export.h"

/* The graph brings its own script and style, and the page frames it. */
#define FLAME_GRAPH_POLICY \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-ancestors 'self'"

static int find_subject(Request *request, const char *name, ReportQuery *query, Profile **ret, Error *error) {
    int r = request_find_profile(request, name, ret, error);
    if (r >= 0)
        r = access_check_query(&request->api->policy, request->role, query, error);
    return r < 0 ? r
                 : request_identify_viewer(request, query->pids.count + query->tids.count > 0, &query->viewer,
                                           error);
}

static int serve_report(Request *request, const char *name, const char *syscalls, Error *error) {
    CLEANUP(report_parameters_done) ReportParameters parameters = {0};
    Profile *profile = NULL;

    int r = report_parameters_parse(&request->target, syscalls, &parameters, error);
    if (r >= 0)
        r = find_subject(request, name, &parameters.query, &profile, error);
    if (r >= 0)
        r = history_serve(request, profile, &parameters, (HistoryReply){0}, error);
    return r != 0 ? MIN(r, 0) : report_stream_open(request, profile, &parameters, error);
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
    Profile *profile = NULL;
    r = find_subject(request, request->captures[0], &parameters.query, &profile, error);
    if (r < 0)
        return r;

    request->content_type = format->content_type;
    request->security_policy = FLAME_GRAPH_POLICY;
    r = history_serve(request, profile, &parameters, (HistoryReply){.stacks = format}, error)
            ?: report_build(profile, &parameters.query, &report, error);
    if (r != 0)
        return MIN(r, 0);
    format->write(report, &request->reply);
    return request_charge_reply(request, error);
}

int handle_series(Request *request, Error *error) {
    CLEANUP(report_parameters_done) ReportParameters parameters = {0};
    Profile *profile = NULL;

    int r = series_parameters_parse(&request->target, &parameters, error);
    if (r >= 0)
        r = find_subject(request, request->captures[0], &parameters.query, &profile, error);
    if (r >= 0)
        r = history_serve(request, profile, &parameters, (HistoryReply){.is_series = true}, error);
    return MIN(r, 0);
}
