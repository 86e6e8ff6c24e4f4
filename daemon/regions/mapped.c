#include "daemon/regions/mapped.h"

#include <limits.h>
#include <string.h>

#include "daemon/regions/places.h"
#include "lib/util/text.h"

#define DELETED " (deleted)"

typedef enum Likeness {
    LIKE_NOT,
    LIKE_LIBRARY, /* "libc" for libc.so.6 */
    LIKE_NAME,
    LIKE_PATH,
} Likeness;

/* A path stands for another file of that name only if the process has another root. */
static Likeness likeness_of(const char *name, const char *path, bool has_own_root) {
    const char *rest = text_after_prefix(basename(path), basename(name));

    if (strcmp(name, path) == 0)
        return LIKE_PATH;
    if (!rest || (strchr(name, '/') && !has_own_root))
        return LIKE_NOT;
    if (!*rest)
        return LIKE_NAME;
    return text_after_prefix(rest, ".so") || (strstr(name, ".so") && *rest == '.') ? LIKE_LIBRARY : LIKE_NOT;
}

static bool has_own_mounts(uint32_t pid) {
    char path[64];
    char theirs[64] = "";
    char ours[64] = "";

    snprintf(path, sizeof(path), "/proc/%u/ns/mnt", pid);
    return readlink(path, theirs, sizeof(theirs) - 1) > 0 &&
           readlink("/proc/1/ns/mnt", ours, sizeof(ours) - 1) > 0 && strcmp(theirs, ours) != 0;
}

static int open_in(const char *name, uint32_t pid, Binary **ret, Error *error) {
    const bool has_own_root = has_own_mounts(pid) && !text_after_prefix(name, "/proc/");
    char mapping[96];
    char shown[PATH_MAX + 32];
    Likeness best = LIKE_NOT;
    AUTO_FREE char *line = NULL;

    snprintf(mapping, sizeof(mapping), "/proc/%u/maps", pid);
    AUTO_FCLOSE FILE *maps = fopen(mapping, "re");
    for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
        char *path = strchr(line, '/');
        char *after = NULL;
        if (!path || !strstr(line, "xp "))
            continue;
        path[strcspn(path, "\n")] = '\0';
        if (text_has_suffix(path, DELETED))
            path[strlen(path) - strlen(DELETED)] = '\0';

        const Likeness likeness = likeness_of(name, path, has_own_root);
        if (likeness > best) {
            const unsigned long long start = strtoull(line, &after, 16);
            snprintf(mapping, sizeof(mapping), "/proc/%u/map_files/%llx-%llx", pid, start,
                     strtoull(after + 1, NULL, 16));
            snprintf(shown, sizeof(shown), "/proc/%u/root%s", pid, path);
            best = likeness;
        }
    }
    if (best == LIKE_NOT)
        return 0;

    /* Its debug file is looked for beside it. */
    AUTO_FREE char *path = strdup(shown);
    const int r = path ? binary_open(mapping, ret, error) : error_no_memory(error);
    if (r == 0) {
        free((*ret)->path);
        (*ret)->path = TAKE_PTR(path);
    }
    return r;
}

int mapped_open(const char *name, const IdList *pids, Binary **ret, Error *error) {
    CLEANUP(binary_freep) Binary *found = NULL;

    for (size_t i = 0; i < pids->count; i++) {
        CLEANUP(binary_freep) Binary *own = NULL;
        const int r = open_in(name, pids->items[i], &own, error);
        if (r < 0)
            return r;
        if (found && own && !binary_is_same_file(found, own))
            return bad_region(error,
                              "'%.100s' is %.250s for one target and %.250s for another; name one of them",
                              name, found->path, own->path);
        if (!found)
            found = TAKE_PTR(own);
    }
    *ret = TAKE_PTR(found);
    return 0;
}
