#include "daemon/containers/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <mntent.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/util/file.h"
#include "lib/util/text.h"

#define FD_PATH_SIZE 32

static int open_in(int folder, const char *path, int flags, uint64_t resolve) {
    const struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                                 .resolve = resolve | RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    return folder < 0 ? -1 : (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
}

static int open_in_tree(const Tree *tree, const char *path, int flags) {
    return open_in(tree->fd, path, flags, tree->is_home ? RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV : 0);
}

static const char *path_of_fd(int fd, char storage[static FD_PATH_SIZE]) {
    snprintf(storage, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
    return storage;
}

Tree tree_open(const char *path) {
    return (Tree){.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
}

void tree_done(Tree *tree) {
    closep(&tree->fd);
    tree->fd = -1;
}

static bool type_is_local(const char *type) {
    static const char *const local[] = {"bcachefs", "btrfs",  "ext2",  "ext3", "ext4", "f2fs",
                                        "overlay",  "rootfs", "tmpfs", "xfs",  "zfs"};

    for (size_t i = 0; i < ARRAY_SIZE(local); i++)
        if (strcmp(type, local[i]) == 0)
            return true;
    return false;
}

/* Asks the list of mounts, since even statfs() waits for a server. */
static bool way_is_local(const Tree *host, const char *path) {
    char link[FD_PATH_SIZE];
    char top[PATH_MAX] = "";
    char full[2 * PATH_MAX];

    AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");
    if (!mounts || readlink(path_of_fd(host->fd, link), top, sizeof(top) - 1) < 0 || strstr(path, "/.") ||
        strstr(path, "//") || path[0] != '/')
        return false;
    snprintf(full, sizeof(full), "%s%s/", top[1] ? top : "", path);

    /* The host's root itself has already been read from. */
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        const char *rest = text_after_prefix(full, mount->mnt_dir);
        if (rest && *rest == '/' && strlen(mount->mnt_dir) > strlen(top) && !type_is_local(mount->mnt_type))
            return false;
    }
    return true;
}

Tree tree_open_home(const Tree *host, uid_t user) {
    AUTO_FREE char *text = tree_read(host, "/etc/passwd", FILE_SMALL);
    AUTO_FCLOSE FILE *file = text ? fmemopen(text, strlen(text), "r") : NULL;

    for (const struct passwd *entry; file && (entry = fgetpwent(file));)
        if (entry->pw_uid == user && entry->pw_dir && way_is_local(host, entry->pw_dir))
            return (Tree){open_in(host->fd, entry->pw_dir, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS), true};
    return (Tree){.fd = -1};
}

DIR *tree_list(const Tree *tree, const char *path) {
    const int fd = open_in_tree(tree, path, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;

    if (!folder)
        closep(&fd);
    return folder;
}

char *tree_read(const Tree *tree, const char *path, size_t max_length) {
    char link[FD_PATH_SIZE];
    struct stat info;
    char *text = NULL;

    /* To open a FIFO or a device is already to act on it. */
    AUTO_CLOSE const int place = open_in_tree(tree, path, O_PATH);
    if (place < 0 || fstat(place, &info) < 0 || !S_ISREG(info.st_mode) || (size_t)info.st_size > max_length)
        return NULL;
    /* Without O_NONBLOCK, the owner's lease would hold it up. */
    AUTO_CLOSE const int fd = open(path_of_fd(place, link), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && file_read_fd(fd, max_length, &text, NULL) == 0 ? text : NULL;
}

json_object *tree_read_json(const Tree *tree, const char *path, size_t max_length) {
    AUTO_FREE char *text = tree_read(tree, path, max_length);
    return text ? json_tokener_parse(text) : NULL;
}
