#include "daemon/config/group.h"

#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "lib/util/parse.h"

/* Any other errno is how some name service says "no such group". */
static bool is_shortage(int number) {
    return number == EMFILE || number == ENFILE || number == ENOMEM || number == EIO;
}

static int ask_libc(const char *name, gid_t *ret) {
    errno = 0;
    const struct group *group = getgrnam(name);
    if (!group && is_shortage(errno))
        return -errno;
    *ret = group ? group->gr_gid : GID_NONE;
    return 0;
}

/* Of the entry with that name, or with no name, of the first. fgetgrent() cannot read a pipe. */
static gid_t read_gid(FILE *entries, const char *name) {
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    uint64_t number;

    while (getline(&line, &size, entries) > 0) {
        char *rest = line;
        const char *found = strsep(&rest, ":");
        strsep(&rest, ":"); /* the password */
        const char *gid = strsep(&rest, ":\n");
        if (gid && (!name || strcmp(found, name) == 0) &&
            parse_uint(gid, 0, GID_NONE - 1, &number, NULL) >= 0)
            return (gid_t)number;
    }
    return GID_NONE;
}

static int ask_file(const char *name, gid_t *ret) {
    AUTO_FCLOSE FILE *file = fopen("/etc/group", "re");
    if (!file && is_shortage(errno))
        return -errno;
    *ret = file ? read_gid(file, name) : GID_NONE;
    return 0;
}

static int spawn_getent(const char *name, int output, pid_t *ret) {
    const char *const arguments[] = {"getent", "--", "group", name, NULL};
    char *const environment[] = {NULL};
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    int r = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (r == 0)
        r = posix_spawn(ret, "/usr/bin/getent", &actions, NULL, (char *const *)arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return -r;
}

/* The machine's NSS modules fit only its own C library, so a static program has the machine's getent load
 * them. A container may have no getent. */
static int ask_getent(const char *name, gid_t *ret) {
    int ends[2];
    pid_t pid = 0;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    FILE *answer = fdopen(ends[0], "r");
    const int r = answer ? spawn_getent(name, ends[1], &pid) : -ENOMEM;
    close(ends[1]);
    if (!answer) {
        close(ends[0]);
        return r;
    }

    /* A directory may spell the name differently. */
    *ret = read_gid(answer, NULL);
    fclose(answer);
    if (r == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (is_shortage(-r) || r == -EAGAIN)
        return r;
    return *ret == GID_NONE ? ask_file(name, ret) : 0;
}

int group_find(const char *name, gid_t *ret) {
    uint64_t number;

    if (parse_uint(name, 0, GID_NONE - 1, &number, NULL) >= 0) {
        *ret = (gid_t)number;
        return 0;
    }
    return PMUSYS_PORTABLE ? ask_getent(name, ret) : ask_libc(name, ret);
}
