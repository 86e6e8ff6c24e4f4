/* The kubelet keeps these, whatever the runtime. No name in them has a '_'.
 *
 *   /var/log/pods/NAMESPACE_POD_UID/
 *   /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log -> /var/log/pods/NAMESPACE_POD_UID/CONTAINER/0.log
 */
#include <string.h>

#include "daemon/containers/layout.h"
#include "daemon/containers/readers.h"
#include "lib/util/text.h"

#define ENTRIES_MAX 20000
#define LINK_SUFFIX ".log"
/* A link's name is cut to NAME_MAX, out of its id. This much must be left. */
#define ID_DIGITS_MIN 12

/* Splits "FIRST_SECOND_REST" in place, and gives REST. */
static char *split_names(char *first, char **ret_second) {
    char *second = strchr(first, '_');
    char *rest = second ? strchr(second + 1, '_') : NULL;

    if (!rest || second == first || rest == second + 1)
        return NULL;
    *second = *rest = '\0';
    *ret_second = second + 1;
    return rest + 1;
}

static bool name_from_link(const char *link, const char *id, ContainerName *ret) {
    char pod[NAME_MAX + 1];
    char *namespace;

    if (!text_has_suffix(link, LINK_SUFFIX) || !memccpy(pod, link, '\0', sizeof(pod)))
        return false;
    pod[strlen(pod) - strlen(LINK_SUFFIX)] = '\0';
    char *container = split_names(pod, &namespace);
    char *dash = container ? strrchr(container, '-') : NULL;
    const size_t least = strlen(link) == NAME_MAX ? ID_DIGITS_MIN : CONTAINER_ID_LENGTH;
    if (!dash || dash == container || strlen(dash + 1) < least || !text_after_prefix(id, dash + 1))
        return false;

    *dash = '\0';
    stpcpy(stpcpy(stpcpy(stpcpy(stpcpy(ret->text, namespace), "/"), pod), "/"), container);
    return true;
}

static bool name_from_folder(const char *folder, const char *uid, ContainerName *ret) {
    char namespace[NAME_MAX + 1];
    char *pod;

    snprintf(namespace, sizeof(namespace), "%s", folder);
    const char *rest = split_names(namespace, &pod);
    if (!rest || strcmp(rest, uid) != 0)
        return false;
    stpcpy(stpcpy(stpcpy(ret->text, namespace), "/"), pod);
    return true;
}

typedef bool (*EntryReader)(const char *entry, const char *wanted, ContainerName *ret);

static bool search(const Tree *host, const char *path, EntryReader read_entry, const char *wanted,
                   ContainerName *ret) {
    CLEANUP(closedirp) DIR *folder = tree_list(host, path);
    const struct dirent *entry;

    for (unsigned i = 0; folder && i < ENTRIES_MAX && (entry = readdir(folder)); i++)
        if (read_entry(entry->d_name, wanted, ret))
            return true;
    return false;
}

bool kubelet_name_container(const Tree *host, const char *id, ContainerName *ret) {
    return search(host, "/var/log/containers", name_from_link, id, ret);
}

bool kubelet_name_pod(const Tree *host, const char *uid, ContainerName *ret) {
    return search(host, "/var/log/pods", name_from_folder, uid, ret);
}
