#include "daemon/report/status.h"
#include "daemon/api/handlers.h"
#include "daemon/api/history.h"
#include "daemon/api/input/parameters.h"
#include "daemon/counters/catalogue.h"
#include "daemon/timer.h"

static void write_profile(const Request *request, Profile *profile, JsonWriter *writer) {
    jw_object_begin(writer, NULL);
    status_write_profile(profile, request->role != ROLE_REMOTE, writer);
    lease_write_status(lease_find(&request->api->leases, profile->spec.name), writer);
    jw_object_end(writer);
}

static void write_visible_profiles(const Request *request, JsonWriter *writer) {
    const ProfileSet *set = request->api->profiles;

    jw_array_begin(writer, "profiles");
    for (size_t i = 0; i < set->count; i++) {
        Profile *profile = set->profiles[i];
        if (access_may_see(request->role, request->peer, &profile->spec))
            write_profile(request, profile, writer);
    }
    jw_array_end(writer);
}

static void write_service(const Request *request, JsonWriter *writer) {
    const Api *api = request->api;
    const bool local = request->role != ROLE_REMOTE;

    jw_string(writer, "version", PMUSYS_VERSION);
    jw_string(writer, "instance", api->instance);
    if (local)
        jw_int(writer, "pid", getpid());
    else
        jw_null(writer, "pid");
    jw_double(writer, "uptime_seconds", ns_to_seconds((now_usec() - api->started_usec) * NS_PER_US));
    jw_uint(writer, "connections", api->connections);
    jw_string(writer, "listen", api->listen[0] ? api->listen : NULL);
    jw_bool(writer, "serves_stacks", access_may_read_stacks(&api->policy, request->role));
    jw_uint(writer, "reloads", api->reloads);

    /* The message quotes the configuration, which not every reader may read. */
    const char *failure = request->role == ROLE_ADMIN ? api->reload_error.message : "see the daemon's log";
    jw_string(writer, "reload_error", api->reload_error.code[0] ? failure : NULL);
}

int handle_status(Request *request, UNUSED Error *error) {
    JsonWriter writer = {.buffer = &request->reply};

    jw_object_begin(&writer, NULL);
    write_service(request, &writer);
    history_write_status(request, &writer);
    status_write_set(request->api->profiles, request->role == ROLE_ADMIN, &writer);
    write_visible_profiles(request, &writer);
    jw_object_end(&writer);
    buffer_add(&request->reply, "\n");
    return 0;
}

int handle_events(Request *request, Error *error) {
    JsonWriter writer = {.buffer = &request->reply};
    AUTO_FREE char *word = NULL;

    int r = events_parameters_parse(&request->target, &word, error);
    if (r >= 0)
        r = catalogue_write(word, &writer, error);
    buffer_add(&request->reply, "\n");
    return r;
}

int handle_profile_list(Request *request, UNUSED Error *error) {
    JsonWriter writer = {.buffer = &request->reply};

    jw_object_begin(&writer, NULL);
    write_visible_profiles(request, &writer);
    jw_object_end(&writer);
    buffer_add(&request->reply, "\n");
    return 0;
}

void reply_with_profile(Request *request, Profile *profile) {
    write_profile(request, profile, &(JsonWriter){.buffer = &request->reply});
    buffer_add(&request->reply, "\n");
}

int handle_profile_status(Request *request, Error *error) {
    Profile *profile;

    const int r = request_find_profile(request, request->captures[0], &profile, error);
    if (r >= 0)
        reply_with_profile(request, profile);
    return r;
}
