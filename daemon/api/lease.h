#pragma once

#include "daemon/profile/profile-set.h"

/* What keeps a client's profile running. The profile ends when its lease does: on request, after a time
 * without one, or with the process that made it. */
typedef struct Lease Lease;

typedef struct LeaseSet {
    sd_event *loop;
    ProfileSet *profiles;
    Lease *leases;
} LeaseSet;

/* Adds the profile. `idle_seconds` 0 is no limit. `owner_pidfd` is -1, or is copied. */
int lease_start(LeaseSet *set, const ProfileSpec *spec, uint32_t idle_seconds, int owner_pidfd, Profile **ret,
                Error *error);
/* Removes the profile. */
void lease_end(Lease *lease);
/* Leaves the profiles to their set. Every hold must have been released. */
void lease_set_done(LeaseSet *set);

/* NULL for a configured profile. The functions below do nothing with that. */
Lease *lease_find(const LeaseSet *set, const char *name);
void lease_renew(Lease *lease);
/* A lease that is held does not run out, and stays valid even when it has ended. */
Lease *lease_hold(Lease *lease);
void lease_release(Lease *lease);
/* Adds "idle_seconds" and "owner_exit" to an open object. */
void lease_write_status(const Lease *lease, JsonWriter *writer);
