#include <string.h>

#include "daemon/api/handlers.h"
#include "daemon/api/input/body.h"
#include "daemon/api/random-name.h"
#include "daemon/log.h"

/* Returns 0 with `ret_pidfd` -1 for an owner that cannot be watched. */
static int open_owner(const Peer *peer, int *ret_pidfd, Error *error) {
    const int pidfd = peer_open_pidfd(peer);

    if (pidfd == -ESRCH)
        return error_set(error, ESRCH, "no-such-process",
                         "owner_exit is set, but the process that connected has already exited");
    if (pidfd < 0 && pidfd != -EREMOTE)
        return error_set(error, -pidfd, "no-resources", "cannot watch the profile's owner: %s",
                         strerror(-pidfd));
    *ret_pidfd = MAX(pidfd, -1);
    return 0;
}

int handle_profile_create(Request *request, Error *error) {
    CLEANUP(profile_body_done) ProfileBody body = {0};
    ProfileSpec *spec = &body.spec;
    AUTO_CLOSE int owner = -1;
    Profile *profile;

    int r = profile_body_parse(buffer_text(&request->body), request->body.length, &body, error);
    if (r < 0)
        return r;

    const bool names_pids = spec->pids.count > 0 || spec->tids.count > 0;
    r = request_pid_namespace(request, spec->pid_namespace, names_pids, &spec->pid_namespace, error);
    if (r >= 0)
        r = access_confine(request->role, request->peer, request->api->profiles, spec, error);
    if (r < 0)
        return r;

    if (spec->name[0] == '\0')
        random_name("p-", 8, spec->name, sizeof(spec->name));
    r = profile_spec_check(spec, error);
    if (r >= 0 && body.owner_exit)
        r = open_owner(request->peer, &owner, error);
    if (r < 0)
        return r;

    /* Something must end every profile. A watched owner is enough, however long it makes no request. */
    if (body.idle_seconds == 0 && owner < 0)
        body.idle_seconds = LEASE_IDLE_SECONDS_DEFAULT;
    r = lease_start(&request->api->leases, spec, body.idle_seconds, owner, &profile, error);
    if (r < 0)
        return r;

    log_info("profile '%s' started for user %u", spec->name, spec->owner);
    request->status = 201;
    reply_with_profile(request, profile);
    return 0;
}

int handle_profile_delete(Request *request, Error *error) {
    const char *name = request->captures[0];
    Profile *profile;

    const int r = request_find_profile(request, name, &profile, error);
    if (r < 0)
        return r;

    /* Whoever sees a profile that is not configured also controls it. */
    Lease *lease = lease_find(&request->api->leases, name);
    if (!lease)
        return error_set(error, EPERM, request->role == ROLE_ADMIN ? "profile-configured" : "not-permitted",
                         "profile '%s' comes from the configuration. Change it there, and reload pmusysd",
                         name);
    log_info("profile '%s' ended: user %u deleted it", name, request->peer->uid);
    lease_end(lease);
    request->status = 204;
    return 0;
}

int handle_mark_set(Request *request, Error *error) {
    JsonWriter writer = {.buffer = &request->reply};
    Profile *profile;

    int r = request_find_profile(request, request->captures[0], &profile, error);
    if (r >= 0)
        r = profile_set_mark(profile, request->peer->uid, request->captures[1], error);
    if (r < 0)
        return r;
    recorder_note_mark(profile, request->peer->uid, request->captures[1]);

    jw_object_begin(&writer, NULL);
    jw_string(&writer, "profile", request->captures[0]);
    jw_string(&writer, "name", request->captures[1]);
    jw_object_end(&writer);
    buffer_add(&request->reply, "\n");
    return 0;
}

int handle_mark_delete(Request *request, Error *error) {
    Profile *profile;

    int r = request_find_profile(request, request->captures[0], &profile, error);
    if (r < 0)
        return r;
    request->status = 204;
    r = profile_delete_mark(profile, request->peer->uid, request->captures[1], error);
    if (r == 0)
        recorder_note_mark(profile, request->peer->uid, request->captures[1]);
    return r;
}
