/* Docker keeps a container's name, after a '/', in DATA-ROOT/containers/ID/config.v2.json. */
#include "daemon/containers/readers.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

static bool read_config(const Tree *tree, const char *data_root, const char *id, ContainerName *ret) {
    char path[PATH_MAX];

    if (!data_root ||
        snprintf(path, sizeof(path), "%s/containers/%s/config.v2.json", data_root, id) >= (int)sizeof(path))
        return false;
    CLEANUP(json_object_putp) json_object *config = tree_read_json(tree, path, FILE_SMALL);
    const char *name = json_text(config, "Name");
    return name && container_name_take(text_after_prefix(name, "/"), ret);
}

bool docker_name_container(const Tree *tree, const char *id, ContainerName *ret) {
    if (tree->is_home)
        return read_config(tree, ".local/share/docker", id, ret);
    if (read_config(tree, "/var/lib/docker", id, ret) ||
        read_config(tree, "/var/snap/docker/common/var-lib-docker", id, ret))
        return true;

    CLEANUP(json_object_putp)
    json_object *settings = tree_read_json(tree, "/etc/docker/daemon.json", FILE_SMALL);
    return read_config(tree, json_text(settings, "data-root"), id, ret);
}
