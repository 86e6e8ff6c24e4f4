#include "daemon/containers/match.h"

#include <string.h>

#include "daemon/containers/layout.h"
#include "lib/util/text.h"

bool container_matches(const char *name, const char *wanted) {
    const char *rest = text_after_prefix(name, wanted);
    return rest && *wanted && (*rest == '\0' || *rest == '/');
}

const char *unit_missing_suffix(const char *unit) {
    return name_is_unit(unit) ? "" : ".service";
}

bool cgroup_is_in_unit(const char *path, const char *unit) {
    const char *suffix = unit_missing_suffix(unit);

    for (UnitWalk walk = {.rest = path}; unit_walk_next(&walk);) {
        const char *rest = text_after_prefix(walk.unit, unit);
        if (rest && strcmp(rest, suffix) == 0)
            return true;
    }
    return false;
}
