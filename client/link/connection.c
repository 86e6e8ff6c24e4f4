/* HTTP/1.0 by hand: the daemon ends each reply by closing, and never chunks it. An HTTP library would
 * take longer to load than a query takes to run. */
#include "client/link/connection.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "lib/util/clock.h"
#include "lib/util/json-reader.h"
#include "lib/util/paths.h"

#define TIMEOUT_SECONDS 60U
/* After a signal, a daemon that is only busy still gets the time to give its last report. */
#define GRACE_SECONDS 3U
/* poll() cannot tell when a full backlog has room. */
#define RECONNECT_NS (20 * NS_PER_MS)
#define HEAD_MAX 16384U
#define READ_SIZE 65536U

int connection_init(Connection *connection, const Options *options, Error *error) {
    const char *path = options->socket ? options->socket : getenv(SOCKET_PATH_VARIABLE);
    const bool chosen = path && *path;
    if (!chosen)
        path = DEFAULT_SOCKET_PATH;

    *connection = (Connection){.address.sun_family = AF_UNIX, .chosen = chosen};
    const size_t size = strlen(path) + 1;
    if (size > sizeof(connection->address.sun_path))
        return error_set(error, ENAMETOOLONG, "usage",
                         "a socket's path has at most %zu bytes, and '%s' is longer",
                         sizeof(connection->address.sun_path) - 1, path);
    memcpy(connection->address.sun_path, path, size);
    connection->address_length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
    return 0;
}

bool connection_asks_for_private(const Connection *connection) {
    return strcmp(connection->address.sun_path, "private") == 0;
}

void connection_done(Connection *connection) {
    if (connection->private_pid <= 0)
        return;

    /* It holds nothing that the kernel does not release. */
    kill(connection->private_pid, SIGKILL);
    while (waitpid(connection->private_pid, NULL, 0) < 0 && errno == EINTR)
        ;
    connection->private_pid = 0;
}

static int daemon_gone(const Connection *connection, Error *error) {
    if (connection->private_pid > 0)
        return error_set(error, ECONNRESET, "no-daemon",
                         "the private pmusysd has stopped. See 'pmusys doctor'.");
    return error_set(error, ECONNRESET, "no-daemon",
                     "pmusysd at %s went away before it had answered. See 'journalctl -u pmusysd'.",
                     connection->address.sun_path);
}

static int connect_failed(const Connection *connection, int errnum, Error *error) {
    const char *path = connection->address.sun_path;

    if (connection->private_pid > 0)
        return daemon_gone(connection, error);
    if (errnum == EACCES || errnum == EPERM)
        return error_set(error, errnum, "not-permitted",
                         "cannot use %s: permission denied. Run as root, or join the daemon's group "
                         "('sudo usermod -aG pmusys $USER') and log in again.",
                         path);
    return error_set(error, errnum, "no-daemon",
                     "no pmusysd at %s: %s. Start it with 'sudo systemctl start pmusysd'%s.", path,
                     errnum == ECONNREFUSED ? "nothing listens there" : strerror(errnum),
                     connection->chosen ? ", or correct --socket or PMUSYS_SOCKET" : "");
}

/* Once a private daemon has died, anyone may take its abstract address. */
static bool listener_is_ours(int fd) {
    struct ucred peer;
    socklen_t size = sizeof(peer);
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == getpid();
}

static uint64_t end_of_patience(const Signals *signals, uint64_t silent_since) {
    const uint64_t timeout = silent_since + TIMEOUT_SECONDS * NS_PER_SECOND;

    if (signals->gave_up)
        return silent_since;
    if (signals->received == 0)
        return timeout;
    return MIN(timeout, MAX(silent_since, signals->received_ns) + GRACE_SECONDS * NS_PER_SECOND);
}

/* Waits for the events, or for a moment if `fd` is -1. `caught` is NULL while signals have their own effect.
 */
static int await_daemon(Signals *caught, int fd, short events, uint64_t silent_since, Error *error) {
    Signals none = SIGNALS_INIT;
    Signals *signals = caught ? caught : &none;
    struct pollfd awaited = {.fd = fd, .events = events};

    for (;;) {
        signals_wait(signals, &awaited, 1,
                     fd < 0 ? monotonic_ns() + RECONNECT_NS : end_of_patience(signals, silent_since));
        if (awaited.revents)
            return 0;
        if (monotonic_ns() >= end_of_patience(signals, silent_since))
            break;
        if (fd < 0)
            return 0;
    }
    signals->gave_up = true;
    return error_set(error, ETIMEDOUT, "no-daemon", "pmusysd has not answered for %u s: is it stopped?",
                     signals->received != 0 ? GRACE_SECONDS : TIMEOUT_SECONDS);
}

int connection_connect(const Connection *connection, Error *error) {
    if (connection_asks_for_private(connection))
        return error_set(
            error, ENOENT, "no-daemon",
            "this command needs a running pmusysd, and the socket is set to 'private'. "
            "Start one with 'sudo systemctl start pmusysd', and correct --socket or PMUSYS_SOCKET.");

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return error_set(error, errno, "no-resources", "cannot make a socket: %s", strerror(errno));

    const uint64_t start = monotonic_ns();
    while (connect(fd, (const struct sockaddr *)&connection->address, connection->address_length) < 0) {
        const int r = errno == EAGAIN ? await_daemon(connection->signals, -1, 0, start, error)
                                      : connect_failed(connection, errno, error);
        if (r < 0)
            return r;
    }
    if (connection->private_pid > 0 && !listener_is_ours(fd))
        return daemon_gone(connection, error);
    return TAKE_FD(fd);
}

static int send_request(const Stream *stream, const char *method, const char *path, const char *body,
                        Error *error) {
    CLEANUP(buffer_done) Buffer request = {0};

    buffer_printf(&request, "%s %s HTTP/1.0\r\nHost: localhost\r\n", method, path);
    if (body)
        buffer_printf(&request, "Content-Type: application/json\r\nContent-Length: %zu\r\n", strlen(body));
    buffer_printf(&request, "\r\n%s", body ? body : "");
    if (request.failed)
        return error_no_memory(error);

    for (size_t sent = 0; sent < request.length;) {
        const int r = await_daemon(stream->signals, stream->fd, POLLOUT, monotonic_ns(), error);
        if (r < 0)
            return r;
        const ssize_t n = send(stream->fd, request.data + sent, request.length - sent, MSG_NOSIGNAL);
        /* A daemon that refuses a request may stop reading it: its reply, or the lack of one, tells. */
        if (n < 0 && errno != EAGAIN)
            break;
        sent += (size_t)MAX(n, 0);
    }
    return 0;
}

int stream_fill(Stream *stream, Error *error) {
    Buffer *input = &stream->input;
    if (stream->taken > 0) {
        input->length -= stream->taken;
        memmove(input->data, input->data + stream->taken, input->length + 1);
        stream->taken = 0;
    }

    char *room = buffer_reserve(input, READ_SIZE);
    if (!room)
        return error_no_memory(error);
    ssize_t n;
    while ((n = read(stream->fd, room, READ_SIZE)) < 0 && errno == EAGAIN) {
        const int r = await_daemon(stream->signals, stream->fd, POLLIN, monotonic_ns(), error);
        if (r < 0)
            return r;
    }
    buffer_advance(input, (size_t)MAX(n, 0));
    return n > 0;
}

char *stream_take_lines(Stream *stream, size_t *ret_length) {
    if (stream->taken == stream->input.length)
        return NULL;

    char *start = stream->input.data + stream->taken;
    const char *last = memrchr(start, '\n', stream->input.length - stream->taken);
    if (!last)
        return NULL;
    *ret_length = (size_t)(last + 1 - start);
    stream->taken += *ret_length;
    return start;
}

void stream_done(Stream *stream) {
    closep(&stream->fd);
    buffer_done(&stream->input);
    *stream = STREAM_INIT;
}

static int read_to_end(Stream *stream, Error *error) {
    int r;
    while ((r = stream_fill(stream, error)) > 0)
        ;
    return r;
}

static int not_our_daemon(const Connection *connection, Error *error) {
    return error_set(error, EPROTO, "no-daemon", "what listens at %s does not answer as pmusysd does",
                     connection->address.sun_path);
}

static int read_refusal(Stream *stream, long status, Error *error) {
    const int r = read_to_end(stream, error);
    if (r < 0)
        return r;

    CLEANUP(json_object_putp) json_object *reply = json_tokener_parse(buffer_text(&stream->input));
    const json_object *refusal = json_member(reply, "error");
    const char *code = json_text(refusal, "code");
    const char *message = json_text(refusal, "message");
    if (!code || !message)
        return error_set(error, EREMOTEIO, "refused", "pmusysd refused the request with HTTP status %ld",
                         status);
    return error_set(error, EREMOTEIO, code, "%s", message);
}

/* Leaves the stream at the start of the body. Returns the HTTP status, which is one of success. */
static int begin_request(const Connection *connection, const char *method, const char *path, const char *body,
                         Stream *stream, Error *error) {
    static const char version[] = "HTTP/1.";

    stream->signals = connection->signals;
    stream->fd = connection_connect(connection, error);
    if (stream->fd < 0)
        return TAKE_FD(stream->fd);
    int r = send_request(stream, method, path, body, error);
    if (r < 0)
        return r;

    const char *head;
    const char *end;
    do {
        r = stream_fill(stream, error);
        if (r <= 0)
            return r < 0 ? r : daemon_gone(connection, error);
        head = buffer_text(&stream->input);
        end = strstr(head, "\r\n\r\n");
        if (strncmp(head, version, MIN(stream->input.length, strlen(version))) != 0 ||
            (!end && stream->input.length > HEAD_MAX))
            return not_our_daemon(connection, error);
    } while (!end);
    stream->taken = (size_t)(end - head) + 4;

    const long status = strtol(head + strlen(version) + 1, NULL, 10);
    return status >= 200 && status < 300 ? (int)status : read_refusal(stream, status, error);
}

int stream_open(const Connection *connection, const char *path, Stream *stream, Error *error) {
    const int r = begin_request(connection, "GET", path, NULL, stream, error);
    return r < 0 ? r : 0;
}

int connection_request(const Connection *connection, const char *method, const char *path, const char *body,
                       Buffer *reply, Error *error) {
    CLEANUP(stream_done) Stream stream = STREAM_INIT;

    int r = begin_request(connection, method, path, body, &stream, error);
    if (r >= 0)
        r = read_to_end(&stream, error);
    if (r < 0)
        return r;
    if (!reply)
        return 0;

    /* A long reply has no Content-Length, so only its syntax tells its end from the daemon's. */
    if (!json_text_is_whole(buffer_text(&stream.input), stream.input.length))
        return daemon_gone(connection, error);
    buffer_done(reply);
    *reply = stream.input;
    stream.input = (Buffer){0};
    return 0;
}

int connection_request_json(const Connection *connection, const char *method, const char *path,
                            const char *body, json_object **ret, Error *error) {
    CLEANUP(buffer_done) Buffer reply = {0};

    const int r = connection_request(connection, method, path, body, &reply, error);
    return r < 0 ? r : json_parse_object(buffer_text(&reply), reply.length, "pmusysd's reply", ret, error);
}
