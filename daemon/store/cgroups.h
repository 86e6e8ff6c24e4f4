#pragma once

#include "daemon/bpf/probe.h"
#include "lib/util/list.h"

/* The probe knows a cgroup by its id, which is the inode number of its folder, and people by its path. The
 * daemon's rows have an identity in place of the id: a hash of the path, so that a cgroup that is made anew,
 * as for each run of a job, goes on in the same rows. This turns each into the next. */
typedef struct Cgroups Cgroups;

int cgroups_new(Probe *probe, Cgroups **ret);
void cgroups_free(Cgroups *cgroups);

/* Gives "/a/b" for "a/b/", and for the folder's full path. Fails with "no-such-cgroup". */
int cgroups_normalize(const Cgroups *cgroups, const char *text, char **ret, Error *error);
/* For a path in that form. 0 when there is no such cgroup. */
uint64_t cgroups_id(const Cgroups *cgroups, const char *path);
/* Whether it exists, or is remembered. */
bool cgroups_knows(Cgroups *cgroups, const char *path);
bool cgroup_path_is_within(const char *path, const char *top);

/* Learns the paths of the cgroups that there are. Until the first call, events are thrown away. */
void cgroups_start(Cgroups *cgroups);
/* Takes in the cgroups that were made and removed since the last call. */
void cgroups_catch_up(Cgroups *cgroups);
/* Forgets the removed cgroups that nobody has asked about lately. */
void cgroups_forget(Cgroups *cgroups);

/* Never 0. */
uint64_t cgroups_identity(Cgroups *cgroups, uint64_t id);

typedef struct CgroupName {
    /* Holds until cgroups_forget(). "(outside)" stands for all that the daemon's cgroup namespace hides, and
     * "(deleted)" for those whose name never reached it. */
    const char *path;
    uint64_t gone_ns; /* since when no cgroup has had that path; else 0 */
    /* Its container, or else its unit. It holds as long as `path`. */
    const char *container;
    /* Since when `container` is final. It is UINT64_MAX while the runtime may still write the name, for about
     * a minute; then `container` changes at most once. */
    uint64_t settled_ns;
} CgroupName;

CgroupName cgroups_name(Cgroups *cgroups, uint64_t identity);

/* A container has an identity too. This gives it as of a time, since a report takes a while, and must not see
 * a name change. Never 0. */
uint64_t cgroups_container_at(Cgroups *cgroups, uint64_t identity, uint64_t at_ns);
const char *cgroups_container_name(const Cgroups *cgroups, uint64_t container);

typedef enum CgroupOwner {
    OWNER_CONTAINER,
    OWNER_UNIT
} CgroupOwner;

/* Looks for what --container or --unit names, and fails with "no-such-cgroup" and the nearest match. With
 * `running`, it adds the paths of the topmost cgroups that exist; without, those that are remembered count
 * too. */
int cgroups_find(Cgroups *cgroups, CgroupOwner owner, const char *wanted, StringList *running, Error *error);
