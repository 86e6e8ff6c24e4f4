#include "daemon/http/clients.h"

static const size_t total_limits[] = {
    [ROLE_STRANGER] = CONNECTIONS_MAX_FOR_TCP,
    [ROLE_REMOTE] = CONNECTIONS_MAX_FOR_TCP,
    [ROLE_MEMBER] = CONNECTIONS_MAX_FOR_USERS,
    [ROLE_ADMIN] = CONNECTIONS_MAX,
};

int client_list_admit(ClientList *list, const Peer *peer, Role role, Client **ret, Error *error) {
    const pid_t pid = role == ROLE_ADMIN ? peer->pid : 0;
    Client *client = list->first;

    while (client && (client->uid != peer->uid || client->pid != pid ||
                      !IN6_ARE_ADDR_EQUAL(&client->address, &peer->address)))
        client = client->next;

    if (list->connections >= total_limits[role])
        return error_set(error, EBUSY, "too-many-connections",
                         "%zu connections are open, and the limit for this client is %zu. Try again later",
                         list->connections, total_limits[role]);
    if (client && role != ROLE_ADMIN && client->connections >= CONNECTIONS_MAX_PER_CLIENT)
        return error_set(error, EBUSY, "too-many-connections",
                         "%d connections are open, the most for one %s. Close some first",
                         CONNECTIONS_MAX_PER_CLIENT, peer->remote ? "address" : "user");

    if (!client) {
        client = malloc(sizeof(Client));
        if (!client)
            return error_no_memory(error);
        *client = (Client){.uid = peer->uid, .pid = pid, .address = peer->address, .next = list->first};
        list->first = client;
    }
    client->connections++;
    list->connections++;
    *ret = client;
    return 0;
}

void client_list_release(ClientList *list, Client *client) {
    list->connections--;
    client->connections--;
}

void client_list_sweep(ClientList *list) {
    for (Client **link = &list->first, *client; (client = *link);)
        if (client->connections == 0 && client->rest_until_usec == 0) {
            *link = client->next;
            free(client);
        } else {
            link = &client->next;
        }
}

void client_list_done(ClientList *list) {
    for (Client *client; (client = list->first);) {
        list->first = client->next;
        free(client);
    }
}
