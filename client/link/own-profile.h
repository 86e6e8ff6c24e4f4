#pragma once

#include "client/link/connection.h"

/* A profile that this process made. It ends with own_profile_done(), or with the process. */
typedef struct OwnProfile {
    const Connection *connection;
    char *name;
} OwnProfile;

/* Measures what the options say: the syscalls, -e, the targets, --measure, --region and --strict.
 * `keys` are those that its reports will be asked for. `held` is a process that comes into scope at its
 * next execve, or 0. The connection must outlive the profile. */
int own_profile_create(OwnProfile *profile, const Connection *connection, const Options *options,
                       KeyMask keys, pid_t held, Error *error);
/* Safe on a zeroed profile, and twice. */
void own_profile_done(OwnProfile *profile);
