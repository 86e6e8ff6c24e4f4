#pragma once

/* One function for each place that has names. Each leaves `ret` alone unless it finds the name. */

#include <limits.h>

#include "daemon/containers/name.h"
#include "daemon/containers/tree.h"

bool kubelet_name_container(const Tree *host, const char *id, ContainerName *ret);
bool kubelet_name_pod(const Tree *host, const char *uid, ContainerName *ret);
/* With `is_home`, the tree is that of a user who runs the runtime rootless. */
bool docker_name_container(const Tree *tree, const char *id, ContainerName *ret);
bool podman_name_container(const Tree *tree, const char *id, ContainerName *ret);
