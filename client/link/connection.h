#pragma once

#include <json-c/json.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "client/link/signals.h"
#include "client/options.h"

/* Where the daemon is. Each request connects afresh, so a restart between two does no harm. */
typedef struct Connection {
    struct sockaddr_un address;
    socklen_t address_length;
    bool chosen;       /* by --socket or PMUSYS_SOCKET */
    pid_t private_pid; /* of the daemon that this process started, or 0 */
    Signals *signals;  /* set by a command that catches them, so that they cut a wait short */
} Connection;

/* Connects to nothing yet. */
int connection_init(Connection *connection, const Options *options, Error *error);
/* Whether the socket was given as the word "private": use no running daemon. */
bool connection_asks_for_private(const Connection *connection);
/* Stops a private daemon. Safe on a zeroed connection. */
void connection_done(Connection *connection);
/* Returns a connected socket that does not block. Fails with "no-daemon" or "not-permitted". */
int connection_connect(const Connection *connection, Error *error);

/* `body` is JSON or NULL. `reply` is replaced by the whole body of a successful reply, and may be NULL.
 * A refusal gives the daemon's own code and message; a daemon that goes away gives "no-daemon". */
int connection_request(const Connection *connection, const char *method, const char *path, const char *body,
                       Buffer *reply, Error *error);
/* The same, parsed. The reply is an object. */
int connection_request_json(const Connection *connection, const char *method, const char *path,
                            const char *body, json_object **ret, Error *error);

/* A reply that is read while it is written. Poll `fd` for more, once stream_take_lines() gives NULL. */
typedef struct Stream {
    int fd;
    Signals *signals;
    Buffer input;
    size_t taken;
} Stream;

#define STREAM_INIT ((Stream){.fd = -1})

int stream_open(const Connection *connection, const char *path, Stream *stream, Error *error);
void stream_done(Stream *stream);
/* Waits for more, and reads once. Returns 1, or 0 at the end of the stream. */
int stream_fill(Stream *stream, Error *error);
/* The whole lines that have come, with their newlines, or NULL. They hold until the next fill. */
char *stream_take_lines(Stream *stream, size_t *ret_length);
