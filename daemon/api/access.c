#include "daemon/api/access.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "daemon/api/limits.h"
#include "daemon/api/procfs.h"

Role access_role(const AccessPolicy *policy, const Peer *peer) {
    if (policy->private)
        return peer->uid == getuid() ? ROLE_ADMIN : ROLE_STRANGER;
    if (peer->remote)
        return ROLE_REMOTE;
    if (peer->uid == 0)
        return ROLE_ADMIN;
    return peer_in_group(peer, policy->group) ? ROLE_MEMBER : ROLE_STRANGER;
}

/* A web page can point a name of its own at this port, and then read it as its own origin. It cannot do
 * so with an address, or with a name that it does not control. */
static bool access_host_is_allowed(const char *host, const char *own_name, const StringList *allowed) {
    const bool bracketed = host[0] == '[';
    const char *start = host + bracketed;
    size_t length = strcspn(start, bracketed ? "]" : ":");
    const char *port = start + length;
    struct in6_addr address;
    char name[256];

    if (bracketed && *port++ != ']')
        return false;
    if (*port != '\0' && (*port != ':' || port[1 + strspn(port + 1, "0123456789")] != '\0'))
        return false;
    if (length > 0 && start[length - 1] == '.')
        length--;
    if (length == 0 || length >= sizeof(name))
        return false;
    snprintf(name, sizeof(name), "%.*s", (int)length, start);

    if (bracketed)
        return inet_pton(AF_INET6, name, &address) == 1;
    for (size_t i = 0; i < allowed->count; i++)
        if (strcasecmp(name, allowed->items[i]) == 0)
            return true;
    return inet_pton(AF_INET, name, &address) == 1 || strcasecmp(name, "localhost") == 0 ||
           strcasecmp(name, own_name) == 0;
}

static int check_host(const AccessPolicy *policy, const char *host, Error *error) {
    char own_name[HOST_NAME_MAX + 1] = "";

    if (!host)
        return error_set(error, EACCES, "bad-host", "a request over TCP needs a Host header");
    gethostname(own_name, sizeof(own_name) - 1);
    if (!access_host_is_allowed(host, own_name, policy->hosts))
        return error_set(error, EACCES, "bad-host",
                         "'%.255s' is not a name of this daemon. Ask by address, or add the name to "
                         "AllowedHosts= in its configuration",
                         host);
    return 0;
}

int access_check_entry(const AccessPolicy *policy, const Peer *peer, const char *host, Error *error) {
    const Role role = access_role(policy, peer);

    if (role == ROLE_REMOTE)
        return check_host(policy, host, error);
    if (role != ROLE_STRANGER)
        return 0;
    if (policy->private)
        return error_set(error, EACCES, "not-permitted", "this daemon serves only the user who started it");
    if (policy->group == GID_NONE)
        return error_set(error, EACCES, "not-permitted",
                         "this daemon serves only root. Use sudo, or name a group in its Group=");
    return error_set(error, EACCES, "not-permitted",
                     "user %u is not in the group '%s'. Join it and log in again, or use sudo", peer->uid,
                     policy->group_name);
}

bool access_may_control(Role role, const Peer *peer, const ProfileSpec *spec) {
    return role == ROLE_ADMIN || (role == ROLE_MEMBER && !spec->configured && spec->owner == peer->uid);
}

bool access_may_see(Role role, const Peer *peer, const ProfileSpec *spec) {
    return (spec->configured && role != ROLE_STRANGER) || access_may_control(role, peer, spec);
}

bool access_may_read_stacks(const AccessPolicy *policy, Role role) {
    return role != ROLE_REMOTE || policy->stacks_over_tcp;
}

int access_check_query(const AccessPolicy *policy, Role role, const ReportQuery *query, Error *error) {
    const bool names_processes = (key_list_mask(&query->by) & keys_with(KEY_IS_PRIVATE)) ||
                                 query->thread_totals || query->pids.count > 0 || query->tids.count > 0 ||
                                 query->comms.count > 0;

    if (role == ROLE_REMOTE && names_processes)
        return error_set(error, EACCES, "not-permitted",
                         "TCP serves no rows or filters by thread, process or comm. Ask on the Unix socket");
    if (query->stacks && !access_may_read_stacks(policy, role))
        return error_set(error, EACCES, "not-permitted",
                         "TCP serves no stacks. Ask on the Unix socket, or set StacksOverTCP=yes");
    return 0;
}

static int check_profile_quota(const Peer *peer, const ProfileSet *set, Error *error) {
    size_t held = 0;
    size_t held_by_all = 0;

    for (size_t i = 0; i < set->count; i++) {
        const ProfileSpec *spec = &set->profiles[i]->spec;
        held += access_may_control(ROLE_MEMBER, peer, spec);
        held_by_all += spec->restricted;
    }
    if (held >= PROFILES_MAX_PER_USER)
        return error_set(error, EBUSY, "too-many-profiles",
                         "user %u already holds %d profiles, the most for anyone but root. End one first",
                         peer->uid, PROFILES_MAX_PER_USER);
    if (held_by_all >= PROFILES_MAX_FOR_USERS)
        return error_set(error, EBUSY, "too-many-profiles",
                         "users other than root already hold %d profiles, the most for all of them together. "
                         "Try again later, or use sudo",
                         PROFILES_MAX_FOR_USERS);
    return 0;
}

/* The probe is what keeps other users' threads out. This only turns an empty report into an error. */
static int check_own_threads(const Peer *peer, const IdList *ids, const char *noun, Error *error) {
    for (size_t i = 0; i < ids->count; i++)
        if (procfs_thread_belongs_to((pid_t)ids->items[i], peer->uid, peer->gid) == 0)
            return error_set(error, EACCES, "not-permitted",
                             "%s %u does not run as your user and group, or is not dumpable. Only root may "
                             "measure it",
                             noun, ids->items[i]);
    return 0;
}

/* Without a PMU "auto" holds the time-stamp counter, which is for root. It is no error to have asked. */
static int confine_auto_events(ProfileSpec *spec, Error *error) {
    CLEANUP(event_list_done) EventList events = {0};
    CLEANUP(buffer_done) Buffer names = {0};

    if (spec->events && strcmp(spec->events, "auto") != 0)
        return 0;
    const int r = event_list_parse("auto", &events, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < events.count; i++)
        if (event_is_unprivileged(&events.items[i]))
            buffer_printf(&names, "%s%s", names.length > 0 ? "," : "", events.items[i].name);
    if (names.failed)
        return error_no_memory(error);
    free(spec->events);
    spec->events = TAKE_PTR(names.data);
    return 0;
}

int access_confine(Role role, const Peer *peer, const ProfileSet *set, ProfileSpec *spec, Error *error) {
    spec->owner = peer->uid;
    spec->owner_group = peer->gid;
    spec->restricted = role != ROLE_ADMIN;
    if (!spec->restricted)
        return 0;
    /* A reload could not add a profile whose name is taken. */
    if (spec->name[0] != '\0')
        return error_set(error, EACCES, "not-permitted",
                         "only root may choose a profile's name. Leave it out");

    int r = check_profile_quota(peer, set, error);
    if (r >= 0 && spec->pid_namespace == 0)
        r = check_own_threads(peer, &spec->pids, "process", error);
    if (r >= 0 && spec->pid_namespace == 0)
        r = check_own_threads(peer, &spec->tids, "thread", error);
    return r < 0 ? r : confine_auto_events(spec, error);
}
