#include "daemon/containers/runtimes.h"

#include <string.h>

#include "daemon/containers/readers.h"

#define SHORT_ID_LENGTH 12

const char *host_root_path(void) {
    const char *path = secure_getenv("PMUSYS_HOST_ROOT");
    return path && *path ? path : "/";
}

void container_name_by_path(const char *path, const Layout *layout, ContainerName *ret) {
    if (layout->id[0])
        snprintf(ret->text, sizeof(ret->text), "%.*s", SHORT_ID_LENGTH, layout->id);
    else
        snprintf(ret->text, sizeof(ret->text), "%s", layout->unit[0] ? layout->unit : path);
}

static bool look_in(const Tree *tree, const char *id, ContainerName *name) {
    return docker_name_container(tree, id, name) || podman_name_container(tree, id, name);
}

/* Any user can call a container anything, so its name says whose it is. */
static bool look_up_rootless(const Tree *host, const Layout *layout, ContainerName *name) {
    CLEANUP(tree_done) Tree home = tree_open_home(host, layout->user);

    if (!layout->id[0] || !look_in(&home, layout->id, name))
        return false;
    const size_t length = strlen(name->text);
    snprintf(name->text + length, sizeof(name->text) - length, "@%u", (unsigned)layout->user);
    return true;
}

bool container_look_up(const Tree *host, const Layout *layout, ContainerName *name) {
    if (layout->user != 0)
        return look_up_rootless(host, layout, name);
    if (!layout->pod[0])
        return look_in(host, layout->id, name);
    if (layout->id[0] && kubelet_name_container(host, layout->id, name))
        return true;
    /* A pod's sandbox never gets a log link. */
    return kubelet_name_pod(host, layout->pod, name) && !layout->id[0];
}
