#pragma once

#include <microhttpd.h>

#include "daemon/http/clients.h"

typedef enum ConnectionState {
    CONNECTION_ACTIVE,
    CONNECTION_QUEUED,  /* suspended until its client's turn */
    CONNECTION_CALLED,  /* resumed for that turn */
    CONNECTION_STARVED, /* suspended because its stream or its pending reply has nothing to send */
} ConnectionState;

/* What connections share with the server that runs them. */
typedef struct Turns {
    sd_event_source *timer; /* starts a turn */
    bool streamed;          /* some stream has sent a block in this one */
} Turns;

/* One client connection and the request that it is serving. */
typedef struct Connection {
    Api *api;
    Peer peer;
    Client *client;
    struct MHD_Connection *handle; /* NULL until libmicrohttpd has taken the socket */
    ConnectionState state;
    unsigned timeout_seconds;
    Turns *turns;
    sd_event_source *poll_timer; /* made for a stream that starves */

    Request request;
    Error failure; /* found before the request could be dispatched, unless its code is "" */
    bool head_seen;
    size_t body_bytes;
    size_t sent; /* of request.reply, when that is a stream's buffer */
    bool stream_ended;

    struct Connection *prev, *next;
    struct Connection *prev_waiting, *next_waiting;
} Connection;

/* What libmicrohttpd reports of each request, in this order. */
void connection_begin(Connection *connection, const char *target);
enum MHD_Result connection_advance(Connection *connection, const char *method, const char *data,
                                   size_t *size);
void connection_finish(Connection *connection);

/* Takes it out of the state QUEUED or STARVED. It runs in the next turn. */
void connection_resume(Connection *connection);
