/* One call of MHD_run() is a turn. In a turn each connection that is ready sends at most one block, and each
 * client's requests run until they have taken TURN_USEC; the rest wait in its queue, and get one turn each.
 * The loop's other sources run between turns. So a client with many costly requests delays another by one
 * of them, not by all.
 *
 * A long reply needs many turns, and would pay that delay for each block. So after a costly turn a client
 * rests for as long again, but only while some stream is moving. */

#include "daemon/http/http.h"

#include <string.h>
#include <utlist.h>

#include "daemon/config/config.h"
#include "daemon/http/connection.h"
#include "daemon/timer.h"

/* How long a stream's reader may take to make room again before the stream counts as stalled. */
#define STREAM_GRACE_USEC 3000

struct Http {
    Api *api;
    struct MHD_Daemon *daemon;
    sd_event_source *ready;
    Turns turns;
    uint64_t streams_quiet_usec;
    ClientList clients;
    Connection *connections;
    unsigned timeout_seconds;
};

static void connection_free(Http *http, Connection *connection) {
    connection_finish(connection);
    DL_DELETE(http->connections, connection);
    client_list_release(&http->clients, connection->client);
    http->api->connections = http->clients.connections;
    peer_done(&connection->peer);
    free(connection);
}

/* The library has no way to be given a context along with a socket. */
static Connection *find_new_connection(const Http *http, int fd) {
    Connection *connection = http->connections;

    while (connection && (connection->handle || connection->peer.socket != fd))
        connection = connection->next;
    return connection;
}

static void on_connection(void *userdata, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        connection_free(userdata, *context);
        return;
    }

    const int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    Connection *connection = find_new_connection(userdata, fd);
    connection->handle = handle;
    MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, connection->timeout_seconds);
    *context = connection;
}

/* The one place where the target is seen as it was sent. */
static void *on_target(UNUSED void *userdata, const char *target, struct MHD_Connection *handle) {
    Connection *connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    if (!target)
        return NULL;
    connection_begin(connection, target);

    /* The library goes on to split the query, which is in its own buffer. Some hundred parameters fill the
     * connection's memory, and version 0.9.75 then never replies. We have our copy: leave it one. */
    for (char *separator = strchr(target, '&'); separator; separator = strchr(separator, '&'))
        *separator = ',';
    return connection;
}

static enum MHD_Result on_request(UNUSED void *userdata, UNUSED struct MHD_Connection *handle,
                                  UNUSED const char *url, const char *method, UNUSED const char *version,
                                  const char *data, size_t *size, void **context) {
    return *context ? connection_advance(*context, method, data, size) : MHD_NO;
}

static void on_completed(UNUSED void *userdata, struct MHD_Connection *handle, void **context,
                         UNUSED enum MHD_RequestTerminationCode code) {
    Connection *connection = TAKE_PTR(*context);

    if (!connection)
        return;
    connection_finish(connection);
    MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, connection->timeout_seconds);
}

static void end_client_turn(const Http *http, Client *client, uint64_t now) {
    if (client->spent_usec >= TURN_USEC)
        client->rest_until_usec = now + client->spent_usec;
    client->spent_usec = 0;

    if (now >= MIN(client->rest_until_usec, http->streams_quiet_usec))
        client->rest_until_usec = 0;
}

static void run_turn(Http *http) {
    MHD_UNSIGNED_LONG_LONG milliseconds;

    http->turns.streamed = false;
    MHD_run(http->daemon);

    const uint64_t now = now_usec();
    if (http->turns.streamed)
        http->streams_quiet_usec = now + STREAM_GRACE_USEC;
    uint64_t wait = MHD_get_timeout(http->daemon, &milliseconds) ? milliseconds * 1000 : UINT64_MAX;

    for (Client *client = http->clients.first; client; client = client->next) {
        end_client_turn(http, client, now);
        if (client->rest_until_usec > 0) {
            wait = MIN(wait, MIN(client->rest_until_usec, http->streams_quiet_usec) - now);
        } else if (client->waiting) {
            connection_resume(client->waiting);
            wait = 0;
        }
    }
    client_list_sweep(&http->clients);

    if (wait == UINT64_MAX)
        timer_stop(http->turns.timer);
    else
        timer_start(http->turns.timer, wait);
}

static int on_ready(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *userdata) {
    run_turn(userdata);
    return 0;
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    run_turn(userdata);
    return 0;
}

static struct MHD_Daemon *start_daemon(Http *http) {
    const struct MHD_OptionItem options[] = {
        /* client_list_admit() refuses sooner, and says why. */
        {MHD_OPTION_CONNECTION_LIMIT, 2 * CONNECTIONS_MAX, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_BYTES_MAX, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, CONNECTION_TIMEOUT_DEFAULT, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_target, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL},
        {MHD_OPTION_END, 0, NULL},
    };

    return MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL,
                            NULL, on_request, NULL, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

int http_new(Api *api, Http **ret, Error *error) {
    CLEANUP(http_freep) Http *http = malloc(sizeof(Http));
    if (!http)
        return error_no_memory(error);
    *http = (Http){.api = api, .timeout_seconds = CONNECTION_TIMEOUT_DEFAULT};

    http->daemon = start_daemon(http);
    if (!http->daemon)
        return error_set(error, errno, "no-resources", "cannot start the HTTP server: %s", strerror(errno));

    const int fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int r = sd_event_add_io(api->loop, &http->ready, fd, EPOLLIN, on_ready, http);
    if (r >= 0)
        r = timer_new(api->loop, TIMER_EXACT_USEC, on_timer, http, &http->turns.timer);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot watch the HTTP server: %s", strerror(-r));
    *ret = TAKE_PTR(http);
    return 0;
}

void http_free(Http *http) {
    sd_event_source_disable_unref(http->ready);

    /* The library aborts if it is stopped while a connection is suspended. */
    for (Connection *connection = http->connections; connection; connection = connection->next)
        connection_resume(connection);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    while (http->connections)
        connection_free(http, http->connections);
    sd_event_source_disable_unref(http->turns.timer);
    client_list_done(&http->clients);
    free(http);
}

int http_adopt(Http *http, int fd, const struct sockaddr_storage *address, socklen_t length, Error *error) {
    AUTO_FREE Connection *connection = calloc(1, sizeof(Connection));
    if (!connection)
        return error_no_memory(error);
    connection->api = http->api;
    connection->turns = &http->turns;
    connection->timeout_seconds = http->timeout_seconds;

    Peer *peer = &connection->peer;
    int r = peer_read(fd, address, peer);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot tell who has connected: %s", strerror(-r));
    r = client_list_admit(&http->clients, peer, access_role(&http->api->policy, peer), &connection->client,
                          error);
    if (r < 0) {
        peer_done(peer);
        return r;
    }
    http->api->connections = http->clients.connections;
    DL_PREPEND(http->connections, connection);
    connection = NULL;

    /* If this fails it closes the socket, and may or may not have reported the connection's start and end. */
    if (!MHD_add_connection(http->daemon, fd, (const struct sockaddr *)address, length)) {
        Connection *left = find_new_connection(http, fd);
        if (left)
            connection_free(http, left);
    }
    return 0;
}

void http_set_timeout(Http *http, unsigned seconds) {
    http->timeout_seconds = seconds;
}

void http_close_tcp_connections(Http *http) {
    for (const Connection *connection = http->connections; connection; connection = connection->next)
        if (connection->peer.remote)
            shutdown(connection->peer.socket, SHUT_RDWR);
}
