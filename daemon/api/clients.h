#pragma once

#include "daemon/api/request.h"

/* A user of the socket or an address on TCP: what the limits are counted by, and turns are given to. */
typedef struct Client {
    uid_t uid;
    struct in6_addr address;
    size_t connections;
    Usage usage;

    uint64_t spent_usec;        /* on its requests, in this turn */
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
