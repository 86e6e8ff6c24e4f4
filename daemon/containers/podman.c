/* Podman's storage lists its containers in STORE/DRIVER-containers/containers.json, and those that are run
 * with --rm in volatile-containers.json: [{"id": ID, "names": [NAME], ...}, ...]. */
#include <string.h>

#include "daemon/containers/readers.h"
#include "lib/util/file.h"

/* A container takes under 1 KiB. */
#define LIST_MAX (4 * FILE_SMALL)
#define ROOTLESS_LIST_MAX (FILE_SMALL / 4)

static bool read_list(const Tree *tree, const char *path, const char *id, ContainerName *ret) {
    AUTO_FREE char *text = tree_read(tree, path, tree->is_home ? ROOTLESS_LIST_MAX : LIST_MAX);
    CLEANUP(json_object_putp) json_object *list = text && strstr(text, id) ? json_tokener_parse(text) : NULL;

    for (size_t i = 0; i < json_length(list); i++) {
        const json_object *container = json_object_array_get_idx(list, i);
        const json_object *names = json_member(container, "names");
        if (strcmp(json_text(container, "id") ?: "", id) != 0 || json_length(names) == 0)
            continue;
        json_object *name = json_object_array_get_idx(names, 0);
        return json_object_is_type(name, json_type_string) &&
               container_name_take(json_object_get_string(name), ret);
    }
    return false;
}

static bool read_store(const Tree *tree, const char *store, const char *id, ContainerName *ret) {
    static const char *const drivers[] = {"overlay", "btrfs", "zfs", "vfs"};
    static const char *const lists[] = {"containers.json", "volatile-containers.json"};
    char path[PATH_MAX];

    for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
        for (size_t j = 0; j < ARRAY_SIZE(lists); j++)
            if (snprintf(path, sizeof(path), "%s/%s-containers/%s", store, drivers[i], lists[j]) <
                    (int)sizeof(path) &&
                read_list(tree, path, id, ret))
                return true;
    return false;
}

/* Of all that TOML allows, this knows the line as the stock file has it: graphroot = "/path". */
static bool read_moved_store(const Tree *tree, const char *id, ContainerName *ret) {
    AUTO_FREE char *settings = tree_read(tree, "/etc/containers/storage.conf", FILE_SMALL);
    char store[1024];

    for (char *rest = settings, *line; (line = strsep(&rest, "\n"));)
        if (sscanf(line, " graphroot = \"%1023[^\"]\"", store) == 1)
            return read_store(tree, store, id, ret);
    return false;
}

bool podman_name_container(const Tree *tree, const char *id, ContainerName *ret) {
    if (tree->is_home)
        return read_store(tree, ".local/share/containers/storage", id, ret);
    /* With transient_store the lists are under /run. */
    return read_store(tree, "/var/lib/containers/storage", id, ret) ||
           read_store(tree, "/run/containers/storage", id, ret) || read_moved_store(tree, id, ret);
}
