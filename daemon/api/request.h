#pragma once

#include "daemon/api/access.h"
#include "daemon/api/input/target.h"
#include "daemon/api/lease.h"
#include "daemon/config/address.h"
#include "daemon/history/history.h"

#define CONTENT_TYPE_JSON "application/json"

/* What the handlers share. */
typedef struct Api {
    sd_event *loop;
    ProfileSet *profiles;
    const History *history;
    LeaseSet leases;
    AccessPolicy policy;
    char instance[17];
    uint64_t started_usec;
    size_t unread_rows;

    /* For the status. */
    size_t connections;
    char listen[ADDRESS_TEXT_SIZE]; /* "" without TCP */
    unsigned reloads;               /* failed ones too */
    Error reload_error;             /* its code is "" unless the last one failed */
} Api;

/* What one user, or one TCP address, has the daemon hold over all of its connections. */
typedef struct Usage {
    size_t unread_rows;
    size_t traces;
    bool asks_history;
} Usage;

typedef enum StreamState {
    STREAM_MORE,
    STREAM_WAITING, /* nothing for now; ask again in TRACE_POLL_USEC */
    STREAM_ENDED,
} StreamState;

/* The rest of a reply, made piece by piece as the reader takes it. */
typedef struct Stream {
    StreamState (*read)(struct Stream *stream, Buffer *buffer);
    void (*close)(struct Stream *stream);
    bool patient; /* its reader may stall for any time */
} Stream;

struct Request;

/* A reply that is being made elsewhere. Nothing is sent until it is there. */
typedef struct Pending {
    /* Returns 1 once it is in the request's `reply`, and 0 to be asked again in TRACE_POLL_USEC. */
    int (*poll)(struct Pending *pending, struct Request *request, Error *error);
    void (*close)(struct Pending *pending);
} Pending;

typedef struct Request {
    Api *api;
    const Peer *peer;
    Usage *usage;
    Role role;
    const char *method;
    const char *host; /* NULL if there was no such header */
    Target target;
    const char *captures[2]; /* what the route's wildcards matched */
    Buffer body;

    /* The reply. A handler need only add to `reply`: the rest starts as 200 and JSON. */
    unsigned status;
    const char *content_type;
    const char *security_policy; /* Content-Security-Policy; it starts as one that allows nothing */
    char allow[32];
    Buffer reply;
    Stream *stream;
    Pending *pending;
    size_t unread_rows;
} Request;

/* A failure is sent as JSON, with the status that goes with the error's code. */
typedef int (*Handler)(Request *request, Error *error);

void request_init(Request *request, Api *api, const Peer *peer, Usage *usage);
void request_done(Request *request);
/* Whether the reply is still pending. */
bool request_must_wait(Request *request);
/* Replaces the reply. */
void request_fail(Request *request, const Error *error);

/* Charges a long reply to the client until it has been read. Fails if too much is unread already. */
int request_charge_rows(Request *request, size_t rows, Error *error);
/* The same for one that has been written whole. */
int request_charge_reply(Request *request, Error *error);

/* Finds a profile that the peer may see. The request counts as a use of it if the peer controls it. */
int request_find_profile(Request *request, const char *name, Profile **ret, Error *error);
/* The peer's PID namespace, as Viewer and ProfileSpec take it. Not knowing it is an error if `needed`. */
int request_pid_namespace(const Request *request, uint32_t claimed, bool needed, uint32_t *ret, Error *error);
/* Completes a viewer whose `pid_namespace` is the peer's claim. */
int request_identify_viewer(const Request *request, bool names_pids, Viewer *viewer, Error *error);

void error_write_json(const Error *error, Buffer *buffer);
