#include "daemon/api/clients.h"

#include <utlist.h>

static const size_t total_limits[] = {
    [ROLE_STRANGER] = CONNECTIONS_MAX_FOR_TCP,
    [ROLE_REMOTE] = CONNECTIONS_MAX_FOR_TCP,
    [ROLE_MEMBER] = CONNECTIONS_MAX_FOR_USERS,
    [ROLE_ADMIN] = CONNECTIONS_MAX,
};

int client_list_admit(ClientList *list, const Peer *peer, Role role, Client **ret, Error *error) {
    Client *client = list->first;

    while (client && (client->uid != peer->uid || !IN6_ARE_ADDR_EQUAL(&client->address, &peer->address)))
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
        *client = (Client){.uid = peer->uid, .address = peer->address, .next = list->first};
        list->first = client;
    }
    client->connections++;
    list->connections++;
    *ret = client;
    return 0;
}

void client_list_release(ClientList *list, Client *client) {
    list->connections--;
    if (--client->connections > 0)
        return;
    LL_DELETE(list->first, client);
    free(client);
}
