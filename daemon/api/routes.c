#include "daemon/api/routes.h"

#include <string.h>

#include "daemon/api/handlers.h"
#include "lib/util/nearest.h"

typedef enum RouteFlags {
    ROUTE_TCP = 1 << 0,        /* also served on the read-only port */
    ROUTE_PARAMETERS = 1 << 1, /* the handler checks the parameters; other routes take none */
    ROUTE_NO_HEAD = 1 << 2,    /* a GET that starts something */
} RouteFlags;

typedef struct Route {
    const char *method;
    const char *pattern; /* a part in capitals matches any one part, and is captured */
    Handler handler;
    unsigned flags;
} Route;

static const Route routes[] = {
    {"GET", "/v1/syscalls", handle_syscalls, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/v1/syscalls/NAME", handle_syscalls, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/v1/status", handle_status, ROUTE_TCP},
    {"GET", "/v1/events", handle_events, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/v1/profiles", handle_profile_list, ROUTE_TCP},
    {"POST", "/v1/profiles", handle_profile_create, 0},
    {"GET", "/v1/profiles/NAME", handle_profile_status, ROUTE_TCP},
    {"DELETE", "/v1/profiles/NAME", handle_profile_delete, 0},
    {"GET", "/v1/profiles/NAME/report", handle_report, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/v1/profiles/NAME/stacks", handle_stacks, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/v1/profiles/NAME/series", handle_series, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/v1/profiles/NAME/trace", handle_trace, ROUTE_PARAMETERS | ROUTE_NO_HEAD},
    {"PUT", "/v1/profiles/NAME/marks/MARK", handle_mark_set, 0},
    {"DELETE", "/v1/profiles/NAME/marks/MARK", handle_mark_delete, 0},
    {"GET", "/metrics", handle_metrics, ROUTE_TCP},
    {"GET", "/", handle_page, ROUTE_TCP | ROUTE_PARAMETERS},
    {"GET", "/static/FILE", handle_page, ROUTE_TCP | ROUTE_PARAMETERS},
};

static bool route_matches_path(const Route *route, Request *request) {
    const Target *target = &request->target;
    const char *part = route->pattern + 1;
    size_t n_captures = 0;

    memset(request->captures, 0, sizeof(request->captures));
    for (size_t i = 0; i < target->n_segments; i++) {
        const char *segment = target->segments[i];
        const size_t length = strcspn(part, "/");

        if (*part >= 'A' && *part <= 'Z')
            request->captures[n_captures++] = segment;
        else if (strlen(segment) != length || strncmp(segment, part, length) != 0)
            return false;
        part += length + (part[length] == '/');
    }
    return *part == '\0';
}

static bool route_takes_head(const Route *route) {
    return strcmp(route->method, "GET") == 0 && !(route->flags & ROUTE_NO_HEAD);
}

static int fail_not_found(const Request *request, Error *error) {
    CLEANUP(buffer_done) Buffer path = {0};

    for (size_t i = 0; i < request->target.n_segments; i++)
        buffer_printf(&path, "/%s", request->target.segments[i]);

    Nearest nearest = nearest_start(buffer_text(&path));
    for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
        nearest_offer(&nearest, routes[i].pattern);
    return error_set(error, ENOENT, "not-found", "there is no route '%.200s'%s", buffer_text(&path),
                     nearest_hint(&nearest));
}

static int find_route(Request *request, const Route **ret, Error *error) {
    const bool head = strcmp(request->method, "HEAD") == 0;
    char allow[sizeof(request->allow)] = "";

    for (const Route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
        if (!route_matches_path(route, request))
            continue;
        if (head ? route_takes_head(route) : strcmp(request->method, route->method) == 0) {
            *ret = route;
            return 0;
        }
        const size_t used = strlen(allow);
        snprintf(allow + used, sizeof(allow) - used, "%s%s%s", used > 0 ? ", " : "", route->method,
                 route_takes_head(route) ? ", HEAD" : "");
    }

    if (allow[0] == '\0')
        return fail_not_found(request, error);
    memcpy(request->allow, allow, sizeof(allow));
    return error_set(error, EINVAL, "method-not-allowed", "this route takes %s, not %.32s", allow,
                     request->method);
}

static int dispatch(Request *request, Error *error) {
    const AccessPolicy *policy = &request->api->policy;
    const Route *route;

    request->role = access_role(policy, request->peer);
    int r = access_check_entry(policy, request->peer, request->host, error);
    if (r < 0)
        return r;
    r = find_route(request, &route, error);
    if (r < 0)
        return r;

    if (request->role == ROLE_REMOTE && !(route->flags & ROUTE_TCP))
        return error_set(error, EACCES, "not-permitted",
                         "TCP is read-only and does not serve %s %s. Ask on the Unix socket", route->method,
                         route->pattern);
    if (request->target.n_parameters > 0 && !(route->flags & ROUTE_PARAMETERS))
        return error_set(error, EINVAL, "unknown-parameter", "unknown parameter '%.64s': %s %s takes none",
                         request->target.parameters[0].name, route->method, route->pattern);

    r = route->handler(request, error);
    return r >= 0 && request->reply.failed ? error_no_memory(error) : r;
}

void routes_dispatch(Request *request) {
    Error error = {.code = "internal", .message = "the request failed for an unknown reason"};

    if (dispatch(request, &error) < 0)
        request_fail(request, &error);
}
