#include "daemon/config/group.h"

#include <grp.h>

#include "lib/util/parse.h"

int group_find(const char *name, gid_t *ret) {
    uint64_t number;

    if (parse_uint(name, 0, GID_NONE - 1, &number, NULL) >= 0) {
        *ret = (gid_t)number;
        return 0;
    }

    errno = 0;
    const struct group *group = getgrnam(name);
    /* Any other errno is how some name service says "no such group". */
    if (!group && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO))
        return -errno;
    *ret = group ? group->gr_gid : GID_NONE;
    return 0;
}
