#include "daemon/api/request.h"

#include <string.h>

/* Every other code is the client's mistake, and 400. */
static const struct {
    const char *code;
    unsigned status;
} error_statuses[] = {
    {"not-permitted", 403},
    {"bad-host", 403},
    {"not-found", 404},
    {"no-such-profile", 404},
    {"no-such-mark", 404},
    {"no-history", 404},
    {"method-not-allowed", 405},
    {"profile-exists", 409},
    {"profile-configured", 409},
    {"too-many-profiles", 409},
    {"too-many-marks", 409},
    {"too-many-traces", 409},
    {"no-counter", 409},
    {"not-counted", 409},
    {"trace-busy", 409},
    {"body-too-large", 413},
    {"target-too-long", 414},
    {"no-btf", 500},
    {"probe-failed", 500},
    {"internal", 500},
    {"no-memory", 503},
    {"no-resources", 503},
    {"too-many-connections", 503},
    {"too-many-reports", 503},
};

static unsigned error_http_status(const Error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(error_statuses); i++)
        if (strcmp(error->code, error_statuses[i].code) == 0)
            return error_statuses[i].status;
    return 400;
}

void error_write_json(const Error *error, Buffer *buffer) {
    JsonWriter writer = {.buffer = buffer};

    jw_object_begin(&writer, NULL);
    jw_object_begin(&writer, "error");
    jw_string(&writer, "code", error->code);
    jw_string(&writer, "message", error->message);
    jw_object_end(&writer);
    jw_object_end(&writer);
    buffer_add(buffer, "\n");
}

void request_init(Request *request, Api *api, const Peer *peer, Usage *usage) {
    *request = (Request){
        .api = api,
        .peer = peer,
        .usage = usage,
        .status = 200,
        .content_type = CONTENT_TYPE_JSON,
        .security_policy = "default-src 'none'; frame-ancestors 'none'",
    };
}

static void drop_pending(Request *request) {
    Pending *pending = TAKE_PTR(request->pending);

    if (pending)
        pending->close(pending);
}

static void drop_reply(Request *request) {
    Stream *stream = TAKE_PTR(request->stream);

    if (stream)
        stream->close(stream);
    drop_pending(request);
    buffer_done(&request->reply);
    request->api->unread_rows -= request->unread_rows;
    request->usage->unread_rows -= request->unread_rows;
    request->unread_rows = 0;
}

void request_done(Request *request) {
    drop_reply(request);
    buffer_done(&request->body);
    target_done(&request->target);
}

void request_fail(Request *request, const Error *error) {
    drop_reply(request);
    request->status = error_http_status(error);
    request->content_type = CONTENT_TYPE_JSON;
    error_write_json(error, &request->reply);
}

bool request_must_wait(Request *request) {
    Error error;

    const int r = request->pending ? request->pending->poll(request->pending, request, &error) : 1;
    if (r < 0)
        request_fail(request, &error);
    else if (r > 0)
        drop_pending(request);
    return r == 0;
}

int request_charge_rows(Request *request, size_t rows, Error *error) {
    if (request->usage->unread_rows >= UNREAD_ROWS_MAX_PER_CLIENT)
        return error_set(error, EBUSY, "too-many-reports",
                         "your unread reports hold %zu rows, and the limit is %d. Read or close them, or ask "
                         "for fewer rows with limit=",
                         request->usage->unread_rows, UNREAD_ROWS_MAX_PER_CLIENT);
    if (request->role != ROLE_ADMIN && request->api->unread_rows >= UNREAD_ROWS_MAX)
        return error_set(error, EBUSY, "too-many-reports",
                         "all clients' unread reports hold more than the limit of %d rows. Try again, or ask "
                         "for fewer rows with limit=",
                         UNREAD_ROWS_MAX);

    request->unread_rows += rows;
    request->usage->unread_rows += rows;
    request->api->unread_rows += rows;
    return 0;
}

int request_charge_reply(Request *request, Error *error) {
    /* About what a row of a report takes while it waits for its reader. */
    const size_t bytes_per_row = 512;

    if (request->reply.length <= REPORT_BYTES_AT_ONCE)
        return 0;
    return request_charge_rows(request, request->reply.length / bytes_per_row, error);
}

int request_find_profile(Request *request, const char *name, Profile **ret, Error *error) {
    ProfileSet *set = request->api->profiles;
    Profile *profile = profile_set_find(set, name);

    if (profile && access_may_see(request->role, request->peer, &profile->spec)) {
        if (access_may_control(request->role, request->peer, &profile->spec))
            lease_renew(lease_find(&request->api->leases, name));
        *ret = profile;
        return 0;
    }

    CLEANUP(buffer_done) Buffer names = {0};
    for (size_t i = 0; i < set->count; i++) {
        const ProfileSpec *spec = &set->profiles[i]->spec;
        if (access_may_see(request->role, request->peer, spec))
            buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", spec->name);
    }
    return error_set(error, ENOENT, "no-such-profile",
                     "there is no profile '%.64s', or it has ended. Running: %s", name,
                     names.length > 0 ? buffer_text(&names) : "none");
}

int request_pid_namespace(const Request *request, uint32_t claimed, bool needed, uint32_t *ret,
                          Error *error) {
    if (!peer_pid_namespace(request->peer, claimed, ret) && needed)
        return error_set(error, EINVAL, "bad-value",
                         "the daemon cannot tell which PID namespace you are in. Give pid_namespace, the "
                         "number that 'stat -Lc %%i /proc/self/ns/pid' prints");
    return 0;
}

int request_identify_viewer(const Request *request, bool names_pids, Viewer *viewer, Error *error) {
    const Peer *peer = request->peer;
    const uint32_t claimed = viewer->pid_namespace;

    *viewer = (Viewer){.uid = peer->uid, .pid = peer->pid, .anonymous = peer->remote};
    return peer->remote ? 0
                        : request_pid_namespace(request, claimed, names_pids, &viewer->pid_namespace, error);
}
