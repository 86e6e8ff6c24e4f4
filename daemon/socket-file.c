#include "daemon/socket-file.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/config/group.h"

#define SOCKET_UMASK 0117 /* mode 0660 */
#define FOLDER_UMASK 0022

static int make_address(const char *path, struct sockaddr_un *ret, Error *error) {
    if (!*path || strlen(path) >= sizeof(ret->sun_path))
        return error_set(error, EINVAL, "usage", "a socket's path has 1 to %zu bytes, and '%s' has %zu",
                         sizeof(ret->sun_path) - 1, path, strlen(path));
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(ret->sun_path, path, strlen(path) + 1);
    return 0;
}

static int cannot_use(const char *path, int errnum, Error *error) {
    const bool denied = errnum == EACCES || errnum == EPERM;

    return error_set(error, errnum, denied ? "not-permitted" : "no-socket",
                     "cannot serve on %s: %s. %s another path with --socket", path, strerror(errnum),
                     denied ? "Run as root, or choose" : "Choose");
}

static int already_served(const char *path, int fd, Error *error) {
    struct ucred holder = {0};
    socklen_t size = sizeof(holder);
    char who[64] = "another daemon";

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &holder, &size);
    if (holder.pid == 1)
        snprintf(who, sizeof(who), "systemd (pmusysd.socket)");
    else if (holder.pid > 0)
        snprintf(who, sizeof(who), "another daemon (PID %d)", holder.pid);
    return error_set(
        error, EADDRINUSE, "socket-in-use",
        "%s is already serving on %s, and is left running. Stop it first, or choose another path "
        "with --socket",
        who, path);
}

int socket_file_check_free(const char *path, Error *error) {
    struct sockaddr_un address;
    struct stat status;

    const int r = make_address(path, &address, error);
    if (r < 0)
        return r;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : cannot_use(path, errno, error);
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, EEXIST, "no-socket",
                         "%s exists and is not a socket. Remove it, or choose another path with --socket",
                         path);

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return cannot_use(path, errno, error);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 || errno == EAGAIN)
        return already_served(path, fd, error);
    return errno == ECONNREFUSED || errno == ENOENT ? 0 : cannot_use(path, errno, error);
}

/* Makes the last folder of the path if that is missing, as /run/pmusys is after a boot. */
static int bind_path(int fd, const struct sockaddr_un *address) {
    struct sockaddr_un folder = *address;

    const mode_t old = umask(FOLDER_UMASK);
    mkdir(dirname(folder.sun_path), 0777);
    umask(SOCKET_UMASK);
    const int r = bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ? -errno : 0;
    umask(old);
    return r;
}

int socket_file_create(const char *path, gid_t group, SocketFile *ret, Error *error) {
    struct sockaddr_un address;
    struct stat status;

    int r = make_address(path, &address, error);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return cannot_use(path, errno, error);

    r = bind_path(fd, &address);
    if (r == -EADDRINUSE) {
        r = socket_file_check_free(path, error);
        if (r < 0)
            return r;
        r = unlink(path) < 0 ? -errno : bind_path(fd, &address);
    }
    if (r < 0)
        return cannot_use(path, -r, error);
    if (listen(fd, SOMAXCONN) < 0 || lstat(path, &status) < 0)
        return cannot_use(path, errno, error);

    SocketFile file = {.path = path, .device = status.st_dev, .inode = status.st_ino};
    r = socket_file_set_group(&file, group, error);
    if (r < 0) {
        socket_file_remove(&file);
        return r;
    }
    *ret = file;
    return TAKE_FD(fd);
}

static bool still_there(const SocketFile *file) {
    struct stat status;

    return file->path && lstat(file->path, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_dev == file->device && status.st_ino == file->inode;
}

int socket_file_set_group(const SocketFile *file, gid_t group, Error *error) {
    if (still_there(file) && lchown(file->path, (uid_t)-1, group == GID_NONE ? getegid() : group) < 0)
        return error_set(error, errno, "not-permitted",
                         "cannot give %s to group %u: %s. Run as root, or set Group= to one of your own",
                         file->path, group, strerror(errno));
    return 0;
}

void socket_file_remove(SocketFile *file) {
    if (still_there(file))
        unlink(file->path);
    *file = (SocketFile){0};
}
