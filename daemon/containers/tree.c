#include "daemon/containers/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/util/file.h"
#include "lib/util/text.h"

#define FD_PATH_SIZE 32
#define LINKS_MAX 8
/* All that is read in a home folder is below this. */
#define HOME_DATA "/.local/"

static bool is_same_file(int one, int other) {
    struct stat a;
    struct stat b;
    return fstat(one, &a) < 0 || fstat(other, &b) < 0 || (a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

static void move_to(int *place, int next) {
    closep(place);
    *place = next;
}

/* Gives an O_PATH descriptor, or -1. This is openat2()'s RESOLVE_IN_ROOT, but systemd's RestrictSUIDSGID=
 * forbids that call. */
static int find(const Tree *tree, const char *path) {
    AUTO_CLOSE int place = fcntl(tree->fd, F_DUPFD_CLOEXEC, 0);
    AUTO_FREE char *way = strdup(path);
    unsigned links_left = tree->is_home ? 0 : LINKS_MAX;
    char target[PATH_MAX];

    for (char *rest = way, *part; place >= 0 && (part = strsep(&rest, "/"));) {
        if (!*part || (strcmp(part, "..") == 0 && is_same_file(place, tree->fd)))
            continue;
        const ssize_t length = readlinkat(place, part, target, sizeof(target));
        if (length <= 0) {
            move_to(&place, openat(place, part, O_PATH | O_NOFOLLOW | O_CLOEXEC));
            continue;
        }

        char *joined;
        if (links_left-- == 0 || asprintf(&joined, "%.*s/%s", (int)length, target, rest ? rest : "") < 0)
            return -1;
        free(way);
        rest = way = joined;
        if (target[0] == '/')
            move_to(&place, fcntl(tree->fd, F_DUPFD_CLOEXEC, 0));
    }
    return way ? TAKE_FD(place) : -1;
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
    snprintf(full, sizeof(full), "%s%s" HOME_DATA, top[1] ? top : "", path);

    /* The host's root itself has already been read from. */
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        const char *rest = text_after_prefix(full, mount->mnt_dir);
        const bool is_on_the_way = (rest && *rest == '/') || text_after_prefix(mount->mnt_dir, full);
        if (is_on_the_way && strlen(mount->mnt_dir) > strlen(top) && !type_is_local(mount->mnt_type))
            return false;
    }
    return true;
}

Tree tree_open_home(const Tree *host, uid_t user) {
    AUTO_FREE char *text = tree_read(host, "/etc/passwd", FILE_SMALL);
    AUTO_FCLOSE FILE *file = text ? fmemopen(text, strlen(text), "r") : NULL;

    for (const struct passwd *entry; file && (entry = fgetpwent(file));)
        if (entry->pw_uid == user && entry->pw_dir && way_is_local(host, entry->pw_dir))
            return (Tree){find(&(Tree){host->fd, true}, entry->pw_dir), true};
    return (Tree){.fd = -1};
}

DIR *tree_list(const Tree *tree, const char *path) {
    AUTO_CLOSE const int place = find(tree, path);
    const int fd = place >= 0 ? openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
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
    AUTO_CLOSE const int place = find(tree, path);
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
