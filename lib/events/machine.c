#include "lib/events/machine.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "lib/util/macros.h"

static const char *machine_root = "";

void machine_set_root(const char *root) {
    machine_root = root ? root : "";
}

static int resolve(const char *path, char resolved[static PATH_MAX]) {
    return snprintf(resolved, PATH_MAX, "%s%s", machine_root, path) < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int machine_open(const char *path) {
    char resolved[PATH_MAX];
    const int r = resolve(path, resolved);
    if (r < 0)
        return r;

    const int fd = open(resolved, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

bool machine_has(const char *path) {
    char resolved[PATH_MAX];
    return resolve(path, resolved) == 0 && access(resolved, F_OK) == 0;
}

int machine_reread(int fd, char *text, size_t size) {
    ssize_t length = pread(fd, text, size, 0);
    if (length < 0)
        return errno > 0 ? -errno : -EIO;
    if ((size_t)length == size)
        return -EFBIG;

    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return 0;
}

int machine_read(const char *path, char *text, size_t size) {
    AUTO_CLOSE const int fd = machine_open(path);
    return fd < 0 ? fd : machine_reread(fd, text, size);
}

int machine_read_number(const char *path, long *ret) {
    char text[32];
    const int r = machine_read(path, text, sizeof(text));
    if (r < 0)
        return r;

    char *end = NULL;
    const long number = strtol(text, &end, 10);
    if (end == text || *end)
        return -EINVAL;
    *ret = number;
    return 0;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int machine_list(const char *path, StringList *list) {
    char resolved[PATH_MAX];
    int r = resolve(path, resolved);
    if (r < 0)
        return r;

    AUTO_FREE struct dirent **entries = NULL;
    const int count = scandir(resolved, &entries, is_visible, versionsort);
    if (count < 0)
        return errno == ENOENT ? 0 : -errno;

    for (int i = 0; i < count; i++) {
        if (r >= 0)
            r = string_list_add(list, entries[i]->d_name);
        free(entries[i]);
    }
    return r;
}

bool machine_has_nmi_watchdog(void) {
    long enabled = 0;
    return machine_read_number("/proc/sys/kernel/nmi_watchdog", &enabled) == 0 && enabled != 0;
}
