#include "daemon/api/server.h"

#include <string.h>

#include "daemon/api/listener.h"
#include "daemon/api/random-name.h"
#include "daemon/log.h"

#define SOCKETS_MAX 16

struct Server {
    Api api;
    Http *http;
    Refusals refusals;
    Listener *listeners[SOCKETS_MAX];
    size_t n_listeners;

    Listener *tcp;
    Address tcp_wanted;
    Address tcp_bound; /* differs when the port was left to the kernel */
};

int server_new(sd_event *loop, ProfileSet *profiles, bool private, Server **ret, Error *error) {
    static const StringList no_hosts;

    CLEANUP(server_freep) Server *server = calloc(1, sizeof(Server));
    if (!server)
        return error_no_memory(error);
    server->api = (Api){
        .loop = loop,
        .profiles = profiles,
        .leases = {.loop = loop, .profiles = profiles},
        .policy = {.private = private, .group = GID_NONE, .hosts = &no_hosts},
        .started_usec = now_usec(),
    };
    random_name("", 16, server->api.instance, sizeof(server->api.instance));

    int r = refusals_init(&server->refusals, loop, error);
    if (r >= 0)
        r = http_new(&server->api, &server->http, error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(server);
    return 0;
}

void server_free(Server *server) {
    for (size_t i = 0; i < server->n_listeners; i++)
        listener_free(server->listeners[i]);
    listener_freep(&server->tcp);
    http_freep(&server->http);
    refusals_done(&server->refusals);
    lease_set_done(&server->api.leases);
    free(server);
}

int server_add_socket(Server *server, int fd, Error *error) {
    if (server->n_listeners == SOCKETS_MAX) {
        close(fd);
        return error_set(error, E2BIG, "limit", "pmusysd serves on at most %d sockets", SOCKETS_MAX);
    }

    const int r = listener_new(server->api.loop, fd, server->http, &server->refusals,
                               &server->listeners[server->n_listeners], error);
    server->n_listeners += r >= 0;
    return r;
}

static int open_tcp(Server *server, const Address *address, Error *error) {
    const int on = 1;
    Address bound = {.length = sizeof(bound.as)};
    char text[ADDRESS_TEXT_SIZE];

    if (address->length == 0)
        return 0;

    AUTO_CLOSE int fd = socket(address->as.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* IP_FREEBIND: at boot the address may not be up yet. */
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &on, sizeof(on)) < 0 ||
        bind(fd, &address->as.any, address->length) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &bound.as.any, &bound.length) < 0) {
        const int errnum = errno;
        return error_set(error, errnum, errnum == EACCES ? "not-permitted" : "no-resources",
                         "cannot listen on %s: %s. Choose another address in Listen=",
                         address_format(address, text), strerror(errnum));
    }

    const int r =
        listener_new(server->api.loop, TAKE_FD(fd), server->http, &server->refusals, &server->tcp, error);
    if (r < 0)
        return r;
    server->tcp_bound = bound;
    address_format(&bound, server->api.listen);
    log_info("serving read-only on http://%s/", server->api.listen);
    return 0;
}

int server_listen(Server *server, const Address *address, Error *error) {
    const Address before = server->tcp_bound;
    Error second;

    if (address_equal(address, &server->tcp_wanted))
        return 0;

    /* The old port goes first: the new address may overlap it. */
    listener_freep(&server->tcp);
    server->tcp = NULL;
    server->tcp_bound = (Address){0};
    server->api.listen[0] = '\0';

    const int r = open_tcp(server, address, error);
    if (r >= 0) {
        server->tcp_wanted = *address;
        if (before.length > 0)
            http_close_tcp_connections(server->http);
    } else if (open_tcp(server, &before, &second) < 0) {
        server->tcp_wanted = (Address){0};
        log_text(LOG_ERR, second.message);
    }
    return r;
}

void server_configure(Server *server, const Config *config) {
    server->api.policy.group = config->group;
    server->api.policy.group_name = config->group_name;
    server->api.policy.hosts = &config->allowed_hosts;
    http_set_timeout(server->http, config->connection_timeout);
}

void server_note_reload(Server *server, const Error *failure) {
    server->api.reloads++;
    server->api.reload_error = failure ? *failure : (Error){0};
}
