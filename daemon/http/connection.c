#include "daemon/http/connection.h"

#include <string.h>
#include <utlist.h>

#include "daemon/api/routes.h"
#include "daemon/profile/trace.h"
#include "daemon/timer.h"
#include "lib/util/parse.h"

#define STREAM_BLOCK_BYTES 65536

static void set_timeout(const Connection *connection, unsigned seconds) {
    MHD_set_connection_option(connection->handle, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}

void connection_begin(Connection *connection, const char *target) {
    connection_finish(connection);
    target_parse(target, &connection->request.target, &connection->failure);
}

void connection_finish(Connection *connection) {
    if (connection->request.api)
        request_done(&connection->request);
    request_init(&connection->request, connection->api, &connection->peer, &connection->client->usage);

    connection->poll_timer = sd_event_source_disable_unref(connection->poll_timer);
    connection->failure.code[0] = '\0';
    connection->head_seen = false;
    connection->body_bytes = 0;
    connection->sent = 0;
    connection->stream_ended = false;
}

static void suspend(Connection *connection, ConnectionState state) {
    connection->state = state;
    MHD_suspend_connection(connection->handle);
}

void connection_resume(Connection *connection) {
    if (connection->state == CONNECTION_QUEUED) {
        DL_DELETE2(connection->client->waiting, connection, prev_waiting, next_waiting);
        connection->state = CONNECTION_CALLED;
    } else if (connection->state == CONNECTION_STARVED) {
        connection->state = CONNECTION_ACTIVE;
    } else {
        return;
    }
    MHD_resume_connection(connection->handle);
    /* With no listening socket of its own, libmicrohttpd 0.9.75 does not wake its epoll descriptor. */
    timer_start(connection->turns->timer, 0);
}

static int on_poll(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    connection_resume(userdata);
    return 0;
}

static ssize_t starve(Connection *connection) {
    /* The library learns of a hang-up by writing, and there may never be anything to write. */
    if (peer_hung_up(&connection->peer))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (!connection->poll_timer &&
        timer_new(connection->api->loop, TIMER_EXACT_USEC, on_poll, connection, &connection->poll_timer) < 0)
        return MHD_CONTENT_READER_END_WITH_ERROR;

    timer_start(connection->poll_timer, TRACE_POLL_USEC);
    suspend(connection, CONNECTION_STARVED);
    return 0;
}

/* Is called only when the socket has room, so a reader that stalls costs one buffer and no time. */
static ssize_t read_stream(void *userdata, UNUSED uint64_t position, char *out, size_t room) {
    Connection *connection = userdata;
    Stream *stream = connection->request.stream;
    Buffer *buffer = &connection->request.reply;

    if (connection->sent == buffer->length && !connection->stream_ended) {
        buffer_clear(buffer);
        connection->sent = 0;

        const StreamState state = stream->read(stream, buffer);
        if (buffer->failed)
            return MHD_CONTENT_READER_END_WITH_ERROR;
        connection->stream_ended = state == STREAM_ENDED;
        if (buffer->length == 0 && state == STREAM_WAITING)
            return starve(connection);
    }
    if (connection->sent == buffer->length)
        return connection->stream_ended ? MHD_CONTENT_READER_END_OF_STREAM : 0;

    const size_t length = MIN(room, buffer->length - connection->sent);
    memcpy(out, buffer->data + connection->sent, length);
    connection->sent += length;
    connection->turns->streamed = true;
    return (ssize_t)length;
}

static bool add_headers(struct MHD_Response *response, const Request *request) {
    const struct {
        const char *name;
        const char *value;
    } headers[] = {
        {"Content-Type", request->status == MHD_HTTP_NO_CONTENT ? "" : request->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", request->security_policy},
        {"Allow", request->allow},
    };

    for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
        if (*headers[i].value && !MHD_add_response_header(response, headers[i].name, headers[i].value))
            return false;
    return true;
}

static enum MHD_Result send_reply(Connection *connection) {
    Request *request = &connection->request;
    struct MHD_Response *response;

    if (request->reply.failed)
        return MHD_NO;
    if (request->stream)
        response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                     connection, NULL);
    else
        response = MHD_create_response_from_buffer(request->reply.length, request->reply.data,
                                                   MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;

    set_timeout(connection, request->stream && request->stream->patient ? 0 : connection->timeout_seconds);
    const enum MHD_Result result = add_headers(response, request)
                                       ? MHD_queue_response(connection->handle, request->status, response)
                                       : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static const char *header(const Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection->handle, MHD_HEADER_KIND, name);
}

static void fail_body_too_large(Connection *connection) {
    error_format(&connection->failure, "body-too-large", "the body is longer than the limit of %d bytes",
                 BODY_BYTES_MAX);
}

static enum MHD_Result take_head(Connection *connection) {
    const char *length = header(connection, "Content-Length");
    uint64_t bytes;

    connection->head_seen = true;
    if (!length || parse_uint(length, 0, BODY_BYTES_DRAINED, &bytes, NULL) >= 0)
        return MHD_YES;
    fail_body_too_large(connection);
    request_fail(&connection->request, &connection->failure);
    return send_reply(connection);
}

static enum MHD_Result take_body(Connection *connection, const char *data, size_t size) {
    connection->body_bytes += size;
    if (connection->body_bytes <= BODY_BYTES_MAX)
        buffer_add_bytes(&connection->request.body, data, size);
    else
        fail_body_too_large(connection);
    return connection->body_bytes > BODY_BYTES_DRAINED || connection->request.body.failed ? MHD_NO : MHD_YES;
}

static enum MHD_Result reply_when_ready(Connection *connection) {
    if (request_must_wait(&connection->request))
        return starve(connection) == 0 ? MHD_YES : MHD_NO;
    return send_reply(connection);
}

static enum MHD_Result serve(Connection *connection, const char *method) {
    Request *request = &connection->request;
    Client *client = connection->client;

    if (request->pending)
        return reply_when_ready(connection);
    if (connection->state != CONNECTION_CALLED &&
        (client->waiting || client->rest_until_usec > 0 || client->spent_usec >= TURN_USEC)) {
        DL_APPEND2(client->waiting, connection, prev_waiting, next_waiting);
        suspend(connection, CONNECTION_QUEUED);
        return MHD_YES;
    }
    /* A poller that gives up and asks again must not queue behind its own abandoned requests. */
    const bool abandoned = connection->state == CONNECTION_CALLED && peer_hung_up(&connection->peer);
    connection->state = CONNECTION_ACTIVE;
    if (abandoned)
        return MHD_NO;

    const uint64_t start = now_usec();
    request->method = method;
    request->host = header(connection, "Host");
    if (connection->failure.code[0])
        request_fail(request, &connection->failure);
    else
        routes_dispatch(request);
    client->spent_usec += now_usec() - start;
    return reply_when_ready(connection);
}

enum MHD_Result connection_advance(Connection *connection, const char *method, const char *data,
                                   size_t *size) {
    if (!connection->head_seen)
        return take_head(connection);
    if (*size == 0)
        return serve(connection, method);

    const enum MHD_Result result = take_body(connection, data, *size);
    *size = 0;
    return result;
}
