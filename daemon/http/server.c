#include "daemon/http/server.h"

#include <string.h>

#include "daemon/api/random-name.h"
#include "daemon/http/listener.h"
#include "daemon/log.h"

#define SOCKETS_MAX 16

struct Server {
    Api api;
    Http *http;
    Refusals refusals;
    Listener *listeners[SOCKETS_MAX];
    size_t n_listeners;

    Listener *tcp;
    Address tcp_bound;
    /* Listen= of the running configuration, and what it came to: port 0 is left to the kernel. */
    Address configured;
    Address configured_bound;
};

int server_new(sd_event *loop, ProfileSet *profiles, const History *history, bool private, Server **ret,
               Error *error) {
    static const StringList no_hosts;

    CLEANUP(server_freep) Server *server = calloc(1, sizeof(Server));
    if (!server)
        return error_no_memory(error);
    server->api = (Api){
        .loop = loop,
        .profiles = profiles,
        .history = history,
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

static int move_tcp(Server *server, const Address *address, Error *error) {
    const int on = 1;
    Address bound = {.length = sizeof(bound.as)};
    char text[ADDRESS_TEXT_SIZE];

    /* The old port goes first: the new address may overlap it. */
    listener_freep(&server->tcp);
    server->tcp = NULL;
    server->tcp_bound = (Address){0};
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
    return 0;
}

int server_try_listen(Server *server, const Address *address, Error *error) {
    if (address_equal(address, &server->configured) && (server->tcp || address->length == 0))
        return 0;
    return move_tcp(server, address, error);
}

int server_undo_listen(Server *server, Error *error) {
    if (address_equal(&server->tcp_bound, &server->configured_bound))
        return 0;

    const int r = move_tcp(server, &server->configured_bound, error);
    if (r < 0)
        server->api.listen[0] = '\0';
    return r;
}

static void keep_tcp(Server *server, const Address *address) {
    const bool moved = !address_equal(&server->tcp_bound, &server->configured_bound);

    server->configured = *address;
    server->configured_bound = server->tcp_bound;
    server->api.listen[0] = '\0';
    if (server->tcp)
        address_format(&server->tcp_bound, server->api.listen);

    if (moved)
        http_close_tcp_connections(server->http);
    if (moved && server->tcp)
        log_info("serving read-only on http://%s/", server->api.listen);
}

void server_configure(Server *server, const Config *config) {
    keep_tcp(server, &config->listen);
    server->api.policy.group = config->group;
    server->api.policy.group_name = config->group_name;
    server->api.policy.hosts = &config->allowed_hosts;
    server->api.policy.stacks_over_tcp = config->stacks_over_tcp;
    http_set_timeout(server->http, config->connection_timeout);
}

void server_note_reload(Server *server, const Error *failure) {
    server->api.reloads++;
    server->api.reload_error = failure ? *failure : (Error){0};
}
