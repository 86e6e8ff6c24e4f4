#pragma once

#include "daemon/api/request.h"

/* What the limits are counted by, and turns are given to: a user of the socket or an address on TCP. Each of
 * root's processes is a client of its own, so that they do not queue behind each other. */
typedef struct Client {
    uid_t uid;
    pid_t pid;
    struct in6_addr address;
    size_t connections;
    Usage usage;

    uint64_t spent_usec;        /* on its requests, in this turn */
    uint64_t rest_until_usec;   /* 0, or how long it may be kept waiting for its last costly turn */
    struct Connection *waiting; /* those whose request waits for a later turn, oldest first */
    struct Client *next;
} Client;

typedef struct ClientList {
    Client *first;
    size_t connections;
} ClientList;

/* Counts one more connection of the peer's client, or fails with "too-many-connections". */
int client_list_admit(ClientList *list, const Peer *peer, Role role, Client **ret, Error *error);
void client_list_release(ClientList *list, Client *client);
/* Forgets the clients that have no connection. One that is resting stays, or it could just reconnect. */
void client_list_sweep(ClientList *list);
void client_list_done(ClientList *list);
