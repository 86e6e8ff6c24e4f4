/* systemd names a unit's cgroup after the unit and puts it below slices, so the tree itself is the
 * index. That spares every command the loading of libsystemd, and needs no bus. */
#include "client/unit.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "lib/util/nearest.h"
#include "lib/util/text.h"

DEFINE_CLEANUP(DIR, closedir)

const char *unit_cgroup_root(void) {
    return access("/sys/fs/cgroup/unified/cgroup.procs", F_OK) == 0 ? "/sys/fs/cgroup/unified"
                                                                    : "/sys/fs/cgroup";
}

static bool has_unit_suffix(const char *name) {
    static const char *const suffixes[] = {".service", ".scope", ".slice", ".socket", ".mount", ".swap"};

    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (text_has_suffix(name, suffixes[i]))
            return true;
    return false;
}

/* Returns 1 when the slice holds the unit, after adding it to `cgroups`. Adds the slices in it to `slices`.
 */
static int search_slice(const char *root, const char *slice, Nearest *nearest, StringList *slices,
                        StringList *cgroups) {
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s", root, slice);

    CLEANUP(closedirp) DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        /* A leading '_' escapes a name that the kernel might use itself. */
        const char *name = entry->d_name + (entry->d_name[0] == '_');
        if (entry->d_type == DT_REG || !has_unit_suffix(name))
            continue;

        snprintf(path, sizeof(path), "%s/%s", slice, entry->d_name);
        if (strcmp(name, nearest->word) == 0)
            return string_list_add(cgroups, path) < 0 ? -ENOMEM : 1;
        nearest_offer(nearest, name);
        if (text_has_suffix(name, ".slice") && string_list_add(slices, path) < 0)
            return -ENOMEM;
    }
    return 0;
}

int unit_add_cgroup(const char *root, const char *unit, StringList *cgroups, Error *error) {
    CLEANUP(string_list_done) StringList slices = {0};
    char name[NAME_MAX + 1];

    snprintf(name, sizeof(name), "%s%s", unit, has_unit_suffix(unit) ? "" : ".service");
    Nearest nearest = nearest_start(name);

    int r = string_list_add(&slices, "");
    for (size_t i = 0; r == 0 && i < slices.count; i++)
        r = search_slice(root, slices.items[i], &nearest, &slices, cgroups);
    if (r < 0)
        return error_no_memory(error);
    if (r == 0)
        return error_set(
            error, ENOENT, "no-such-cgroup",
            "no running unit is named '%s'%s. See 'systemctl list-units', or name a cgroup with -G.", name,
            nearest_hint(&nearest));
    return 0;
}
