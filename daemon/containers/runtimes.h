#pragma once

/* Names the container that a cgroup is in, from what the runtimes leave on disk. */

#include "daemon/containers/layout.h"
#include "daemon/containers/name.h"
#include "daemon/containers/tree.h"

/* The host's root folder: $PMUSYS_HOST_ROOT, for a daemon in a container, or else "/". */
const char *host_root_path(void);

/* Whether a runtime may have a name for it. */
static inline bool layout_has_runtime(const Layout *layout) {
    return layout->top > 0;
}

/* The name that takes no file: a container's short id, else the unit, else the path. */
void container_name_by_path(const char *path, const Layout *layout, ContainerName *ret);
/* False when the runtime has not written the name, or not yet. `name` may then still have been improved to
 * "namespace/pod". */
bool container_look_up(const Tree *host, const Layout *layout, ContainerName *name);
