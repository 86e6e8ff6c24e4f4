#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

/* The probe knows a cgroup by its id, which is the inode number of its folder, and people by its path. This
 * learns the paths while the folders exist, and remembers them while rows need them. */
typedef struct Cgroups Cgroups;

typedef struct CgroupName {
    const char *path;
    uint64_t identity; /* the same for cgroups that have had the same path; never 0 */
    bool is_gone;
} CgroupName;

int cgroups_new(Cgroups **ret);
void cgroups_free(Cgroups *cgroups);

/* Gives "/a/b" for "a/b/", and for the folder's full path. Fails with "no-such-cgroup". */
int cgroups_normalize(const Cgroups *cgroups, const char *text, char **ret, Error *error);
/* For a path in that form. 0 when there is no such cgroup. */
uint64_t cgroups_id(const Cgroups *cgroups, const char *path);
/* Whether it exists, or is remembered. */
bool cgroups_knows(const Cgroups *cgroups, const char *path);
bool cgroup_path_is_within(const char *path, const char *top);

/* Learns all paths, finds out which are gone, and forgets those of them that nobody has asked for lately.
 * Nothing is learned before the first call. */
void cgroups_scan(Cgroups *cgroups);
/* For a cgroup that has a new child. */
void cgroups_scan_below(Cgroups *cgroups, uint64_t id);
/* The path is "(deleted)" for one that went before it was seen. It holds until the next cgroups_scan(). */
CgroupName cgroups_name(Cgroups *cgroups, uint64_t id);
