#include "client/link/program.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/util/macros.h"

static int check_runnable(const char *path) {
    struct stat status;

    if (stat(path, &status) < 0)
        return -errno;
    if (S_ISDIR(status.st_mode))
        return -EISDIR;
    return access(path, X_OK) < 0 ? -errno : 0;
}

int program_find(const char *name, char **ret) {
    if (strchr(name, '/')) {
        const int r = check_runnable(name);
        if (r < 0)
            return r;
        *ret = strdup(name);
        return *ret ? 0 : -ENOMEM;
    }

    const char *variable = getenv("PATH");
    AUTO_FREE char *directories = strdup(variable ? variable : "/bin:/usr/bin");
    if (!directories)
        return -ENOMEM;

    int result = -ENOENT;
    for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
        char *path;
        if (asprintf(&path, "%s/%s", *directory ? directory : ".", name) < 0)
            return -ENOMEM;
        const int r = check_runnable(path);
        if (r == 0) {
            *ret = path;
            return 0;
        }
        /* A directory that cannot be searched says nothing about the program. */
        if (r == -EACCES && access(path, F_OK) == 0)
            result = r;
        free(path);
    }
    return result;
}
