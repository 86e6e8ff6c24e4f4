#include "daemon/api/procfs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/util/clock.h"
#include "lib/util/macros.h"

#define STAT_FIELDS_FROM_STATE_TO_START 19

int procfs_pidfd_open(pid_t pid) {
    const int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? -errno : fd;
}

/* Reads the start of a file as text. */
static int read_text(const char *path, char *text, size_t size) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno > 0 ? -errno : -EIO;

    const ssize_t length = read(fd, text, size - 1);
    if (length < 0)
        return errno > 0 ? -errno : -EIO;
    text[length] = '\0';
    return 0;
}

/* Reads up to `max` numbers from the line that starts with `label`, and returns how many it has. */
static size_t read_numbers(const char *text, const char *label, long *numbers, size_t max) {
    const char *cursor = strstr(text, label);
    size_t count = 0;

    if (!cursor)
        return 0;
    for (cursor += strlen(label); *cursor == '\t'; count++) {
        char *end;
        const long number = strtol(cursor, &end, 10);
        if (end == cursor)
            break;
        if (count < max)
            numbers[count] = number;
        cursor = end;
    }
    return count;
}

/* Returns the process's PID as /proc numbers it. `ret_depth` counts the namespaces from there down. */
static pid_t locate(int pidfd, size_t *ret_depth) {
    char path[64], text[1024];
    long pid = 0;

    snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", pidfd);
    const int r = read_text(path, text, sizeof(text));
    if (r < 0)
        return r;

    *ret_depth = read_numbers(text, "\nNSpid:", &pid, 1);
    if (pid <= 0)
        return pid < 0 ? -ESRCH : -EREMOTE;
    return (pid_t)pid;
}

/* 1 where /proc is of the daemon's own namespace. */
static size_t own_depth(void) {
    static size_t depth;

    if (depth == 0) {
        AUTO_CLOSE int pidfd = procfs_pidfd_open(getpid());
        if (pidfd >= 0)
            locate(pidfd, &depth);
    }
    return depth;
}

static uint32_t inode_of(const char *path) {
    struct stat status;
    return stat(path, &status) < 0 ? 0 : (uint32_t)status.st_ino;
}

uint32_t procfs_own_pid_namespace(void) {
    return inode_of("/proc/self/ns/pid");
}

int procfs_process_place(int pidfd, ProcessPlace *ret) {
    size_t depth = 0;
    const pid_t pid = locate(pidfd, &depth);
    if (pid < 0)
        return pid;

    ProcessPlace place = {.nested = depth != own_depth()};
    if (place.nested) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
        place.pid_namespace = inode_of(path);
        if (locate(pidfd, &depth) != pid)
            return -ESRCH;
    }
    *ret = place;
    return 0;
}

uint64_t procfs_ticks_now(void) {
    return clock_ns(CLOCK_BOOTTIME) / (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

int procfs_start_ticks(int pidfd, uint64_t *ret) {
    char path[64], text[1024];
    size_t depth;

    const pid_t pid = locate(pidfd, &depth);
    if (pid < 0)
        return pid;
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    const int r = read_text(path, text, sizeof(text));
    if (r < 0)
        return r;

    /* The command name, in parentheses, can hold anything. */
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i <= STAT_FIELDS_FROM_STATE_TO_START; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return -EIO;
    /* In a time namespace, a start before the clock's zero has wrapped around. */
    const uint64_t ticks = strtoull(field, NULL, 10);
    *ret = ticks > procfs_ticks_now() ? 0 : ticks;
    return 0;
}

static bool all_ids_are(const char *status, const char *label, unsigned id) {
    long ids[3]; /* real, effective and saved */

    return read_numbers(status, label, ids, ARRAY_SIZE(ids)) >= ARRAY_SIZE(ids) && ids[0] == id &&
           ids[1] == id && ids[2] == id;
}

int procfs_thread_belongs_to(pid_t tid, uid_t uid, gid_t gid) {
    char path[64], text[1024];
    struct stat status;

    if (own_depth() != 1)
        return -EREMOTE;

    snprintf(path, sizeof(path), "/proc/%d/status", tid);
    const int r = read_text(path, text, sizeof(text));
    if (r < 0)
        return r;
    if (stat(path, &status) < 0)
        return -errno;

    /* The files of a process that is not dumpable belong to root. So do those of one that has exited. */
    const bool dumpable = status.st_uid == uid || strstr(text, "\nState:\tZ");
    return dumpable && all_ids_are(text, "\nUid:", uid) && all_ids_are(text, "\nGid:", gid);
}
