/* With the systemd driver, and with the cgroupfs driver:
 *
 *   pod         kubepods-burstable-podUID.slice        kubepods/burstable/podUID
 *   containerd  cri-containerd-ID.scope                ID, or kubepods-podUID.slice:cri-containerd:ID
 *   CRI-O       crio-ID.scope                          crio-ID
 *   Docker      docker-ID.scope                        ID
 *   Podman      libpod-ID.scope, libpod-payload-ID     libpod-ID
 *
 * In a slice's name a UID has '_' for '-'. */
#include "daemon/containers/layout.h"

#include <string.h>

#include "lib/util/macros.h"
#include "lib/util/text.h"

#define HEX "0123456789abcdef"
/* That of a static pod is a hash, with no dashes. */
#define POD_UID_MIN 32

static bool take_part(const char **rest, char part[static NAME_MAX + 1]) {
    if (**rest != '/')
        return false;
    const size_t length = strcspn(*rest + 1, "/");
    snprintf(part, NAME_MAX + 1, "%.*s", (int)MIN(length, NAME_MAX), *rest + 1);
    *rest += 1 + length;
    return length > 0;
}

bool name_is_unit(const char *name) {
    static const char *const suffixes[] = {".service", ".scope", ".slice", ".socket", ".mount", ".swap"};

    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (text_has_suffix(name, suffixes[i]))
            return true;
    return false;
}

bool unit_walk_next(UnitWalk *walk) {
    char part[NAME_MAX + 1];

    if ((walk->unit[0] && !text_has_suffix(walk->unit, ".slice")) || !take_part(&walk->rest, part) ||
        !name_is_unit(part))
        return false;
    /* A leading '_' escapes a name that the kernel might use itself. */
    stpcpy(walk->unit, part + (part[0] == '_'));
    return true;
}

static void find_id(const char *part, Layout *layout) {
    const size_t end = strlen(part) - (text_has_suffix(part, ".scope") ? strlen(".scope") : 0);
    if (end < CONTAINER_ID_LENGTH)
        return;

    /* conmon watches a container from a cgroup of its own. */
    const char *id = part + end - CONTAINER_ID_LENGTH;
    if (strspn(id, HEX) == CONTAINER_ID_LENGTH && (id == part || strchr("-:", id[-1])) &&
        !strstr(part, "-conmon-"))
        memcpy(layout->id, id, CONTAINER_ID_LENGTH);
}

static void find_pod(const char *part, Layout *layout) {
    const char *marker = strstr(part, "-pod");
    const char *uid = marker ? marker + strlen("-pod") : text_after_prefix(part, "pod");
    const size_t length = uid ? strspn(uid, HEX "-_") : 0;

    if (length < POD_UID_MIN || length > POD_UID_MAX || (uid[length] != '\0' && uid[length] != '.'))
        return;
    for (size_t i = 0; i < length; i++)
        layout->pod[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
}

static uid_t user_of(const char *path) {
    const char *number = text_after_prefix(path, "/user.slice/user-");
    return number ? (uid_t)strtoul(number, NULL, 10) : 0;
}

Layout layout_of(const char *path) {
    Layout layout = {.user = user_of(path)};
    char part[NAME_MAX + 1];
    bool in_kubepods = false;

    for (UnitWalk walk = {.rest = path}; unit_walk_next(&walk);)
        stpcpy(layout.unit, walk.unit);
    for (const char *rest = path; !layout.id[0] && take_part(&rest, part);) {
        in_kubepods |= strstr(part, "kubepods") != NULL;
        if (in_kubepods && !layout.pod[0])
            find_pod(part, &layout);
        find_id(part, &layout);
        if (layout.id[0] || (layout.pod[0] && layout.top == 0))
            layout.top = (size_t)(rest - path);
    }
    return layout;
}
