#pragma once

#include "daemon/api/peer.h"
#include "daemon/profile/profile-set.h"
#include "daemon/report/query.h"

/* Who may do what. Every rule of docs/security.md is decided here, but for those on a profile's events
 * and regions (profile_spec_check) and on the threads in its scope (the probe). */

typedef enum Role {
    ROLE_STRANGER, /* reached the socket, but is not in the group */
    ROLE_REMOTE,   /* over TCP */
    ROLE_MEMBER,
    ROLE_ADMIN, /* root, or the user of a private daemon */
} Role;

typedef struct AccessPolicy {
    bool private;            /* serve the daemon's own user and no other */
    gid_t group;             /* GID_NONE: only root */
    const char *group_name;  /* for messages */
    const StringList *hosts; /* names by which TCP clients may ask, beside addresses and the machine's own */
    bool stacks_over_tcp;
} AccessPolicy;

Role access_role(const AccessPolicy *policy, const Peer *peer);
/* `host` is the Host header, or NULL. */
int access_check_entry(const AccessPolicy *policy, const Peer *peer, const char *host, Error *error);

bool access_may_see(Role role, const Peer *peer, const ProfileSpec *spec);
bool access_may_control(Role role, const Peer *peer, const ProfileSpec *spec);
bool access_may_read_stacks(const AccessPolicy *policy, Role role);
int access_check_query(const AccessPolicy *policy, Role role, const ReportQuery *query, Error *error);
/* Makes the peer the owner of a new profile, and confines it to what the peer may measure. */
int access_confine(Role role, const Peer *peer, const ProfileSet *set, ProfileSpec *spec, Error *error);
