#pragma once

#include "lib/util/error.h"
#include "lib/util/list.h"

/* Where cgroup v2 is mounted. */
const char *unit_cgroup_root(void);
/* Adds the cgroup of a running systemd unit, such as "/system.slice/redis.service" for "redis". */
int unit_add_cgroup(const char *root, const char *unit, StringList *cgroups, Error *error);
