#pragma once

/* What a cgroup's path says by itself: systemd and the runtimes name their cgroups by rule. */

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define CONTAINER_ID_LENGTH 64
#define POD_UID_MAX 36

/* Whoever has a cgroup can name those below it, so the outermost container and unit are what counts. */
typedef struct Layout {
    char id[CONTAINER_ID_LENGTH + 1]; /* the container's; else empty */
    char pod[POD_UID_MAX + 1];        /* the Kubernetes pod's UID; else empty */
    char unit[NAME_MAX + 1];          /* the system unit, which may be a slice; else empty */
    size_t top; /* the length of the path of the container's cgroup, or else the pod's */
    uid_t user; /* in whose slice it is; else 0 */
} Layout;

Layout layout_of(const char *path);

bool name_is_unit(const char *name);

/* Goes down a path's slices, and ends with the unit in the last. Start with {.rest = path}. */
typedef struct UnitWalk {
    const char *rest;
    char unit[NAME_MAX + 1];
} UnitWalk;

bool unit_walk_next(UnitWalk *walk);
