#pragma once

#include <sys/types.h>

#include "lib/report/keys.h"
#include "lib/syscalls/syscall-set.h"
#include "lib/util/list.h"
#include "lib/util/times.h"

#define PROFILES_MAX 8
#define PROFILE_NAME_MAX 63
#define PROFILE_EVENTS_MAX (32 + TIME_COUNT)
#define PROFILE_ROWS_DEFAULT 65536U
#define PROFILE_ROWS_MAX 1048576U
#define PROFILE_PIDS_MAX 1024 /* and as many TIDs */
#define PROFILE_CGROUPS_MAX 64
#define PROFILE_COMMS_MAX 16
#define PROFILE_REGIONS_MAX 16
#define PROFILE_HZ_MIN 10
#define PROFILE_HZ_MAX 10000
#define PROFILE_HZ_MAX_FOR_USERS 1000

/* What a profile is asked to measure, from the configuration or the API. It owns its members.
 *
 * Each kind of scope that is given narrows the others, except that `pids` and `tids` add up. */
typedef struct ProfileSpec {
    char name[PROFILE_NAME_MAX + 1];
    char *events;         /* NULL is "auto" */
    SyscallSet *syscalls; /* NULL is all */
    KeyMask keys;
    uint32_t measure; /* N, or one of the MEASURE_ values */
    uint32_t max_rows;
    uint32_t events_from; /* unless 0, events take counters as they fit, from the one at this place, from 1 */
    uint32_t frequency;   /* of stack samples: 0, FREQUENCY_PACED or Hz */
    char *stack_event;    /* NULL is only the timer */
    IdList pids;
    IdList tids;
    IdList cpus;
    StringList cgroups;
    StringList containers; /* the cgroups that these and `units` have at the start add to `cgroups` */
    StringList units;
    StringList comms;
    StringList regions;

    bool configured;    /* from the configuration, not from a client */
    bool from_exec;     /* `pids` come into scope at their next execve */
    bool strict;        /* an event that cannot be counted is an error */
    bool pin;           /* it pins its counters where it gets none otherwise */
    bool restricted;    /* only threads that `owner` could ptrace are in scope */
    bool cgroup_labels; /* its metrics are split by cgroup */
    uid_t owner;        /* who made it; 0 when configured */
    gid_t owner_group;
    uint32_t pid_namespace; /* the inode of the namespace that its PIDs belong to; 0 is the daemon's */
} ProfileSpec;

/* Sets the defaults of the configuration file. */
void profile_spec_init(ProfileSpec *spec, const char *name);
void profile_spec_done(ProfileSpec *spec);
int profile_spec_copy(const ProfileSpec *spec, ProfileSpec *ret);
bool profile_spec_equal(const ProfileSpec *a, const ProfileSpec *b);
/* Checks the limits above, and what else can be checked without privilege. */
int profile_spec_check(const ProfileSpec *spec, Error *error);
int profile_name_check(const char *name, Error *error);
