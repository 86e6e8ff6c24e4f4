#include "daemon/api/handlers.h"
#include "daemon/api/input/parameters.h"

typedef struct TraceStream {
    Stream stream;
    Trace *trace;
    Lease *lease;
    Usage *usage;
} TraceStream;

static StreamState trace_stream_read(Stream *stream, Buffer *buffer) {
    static const StreamState states[] = {
        [TRACE_MORE] = STREAM_MORE,
        [TRACE_EMPTY] = STREAM_WAITING,
        [TRACE_ENDED] = STREAM_ENDED,
    };

    return states[trace_read(((TraceStream *)stream)->trace, buffer)];
}

static void trace_stream_close(Stream *stream) {
    TraceStream *self = (TraceStream *)stream;

    trace_close(self->trace);
    lease_release(self->lease);
    self->usage->traces--;
    free(self);
}

static int check_may_trace(const Request *request, const ProfileSpec *spec, Error *error) {
    if (!access_may_control(request->role, request->peer, spec))
        return error_set(
            error, EACCES, "not-permitted",
            "only root may trace profile '%s'. Make a profile of your own processes and trace that",
            spec->name);
    /* A trace that is not read outlives its profile, so the limit on profiles does not bound these. */
    if (request->role != ROLE_ADMIN && request->usage->traces >= TRACES_MAX_PER_USER)
        return error_set(error, EBUSY, "too-many-traces",
                         "you have %d traces open, the most for anyone but root. Close one first",
                         TRACES_MAX_PER_USER);
    return 0;
}

int handle_trace(Request *request, Error *error) {
    CLEANUP(trace_parameters_done) TraceQuery query = {0};
    AUTO_FREE TraceStream *self = malloc(sizeof(TraceStream));
    Profile *profile;
    Trace *trace;

    if (!self)
        return error_no_memory(error);
    int r = request_find_profile(request, request->captures[0], &profile, error);
    if (r < 0)
        return r;
    r = check_may_trace(request, &profile->spec, error);
    if (r >= 0)
        r = trace_parameters_parse(&request->target, &query, error);
    if (r >= 0)
        r = request_identify_viewer(request, false, &query.viewer, error);
    if (r >= 0)
        r = trace_open(profile, &query, &trace, error);
    if (r < 0)
        return r;

    *self = (TraceStream){
        .stream = {.read = trace_stream_read, .close = trace_stream_close, .patient = true},
        .trace = trace,
        .lease = lease_hold(lease_find(&request->api->leases, request->captures[0])),
        .usage = request->usage,
    };
    request->usage->traces++;
    request->content_type = "application/x-ndjson";
    request->stream = &TAKE_PTR(self)->stream;
    return 0;
}
