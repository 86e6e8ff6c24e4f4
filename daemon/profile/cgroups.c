#include "daemon/profile/cgroups.h"

#define HASH_NONFATAL_OOM 1
#include <dirent.h>
#include <limits.h>
#include <mntent.h>
#include <sys/stat.h>
#include <uthash.h>

#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/list.h"
#include "lib/util/text.h"

/* Well above the time between two sweeps, each of which asks for the cgroups of all rows. */
#define FORGET_NS (120 * NS_PER_SECOND)
#define RESCAN_NS NS_PER_SECOND
/* The links of a folder that has no folders in it. */
#define LEAF_LINKS 2

typedef struct Entry {
    UT_hash_handle hh;
    uint64_t id;
    uint64_t identity;
    uint64_t used_ns;
    bool is_gone;
    char path[];
} Entry;

struct Cgroups {
    char *root; /* NULL when version 2 is not mounted */
    Entry *entries;
    uint64_t scanned_ns;
};

int cgroups_new(Cgroups **ret) {
    Cgroups *cgroups = calloc(1, sizeof(Cgroups));
    if (!cgroups)
        return -ENOMEM;

    AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && !cgroups->root && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            cgroups->root = strdup(mount->mnt_dir);
    *ret = cgroups;
    return 0;
}

static void forget(Cgroups *cgroups, Entry *entry) {
    HASH_DEL(cgroups->entries, entry);
    free(entry);
}

void cgroups_free(Cgroups *cgroups) {
    Entry *entry;
    Entry *next;

    HASH_ITER(hh, cgroups->entries, entry, next)
        forget(cgroups, entry);
    free(cgroups->root);
    free(cgroups);
}

bool cgroup_path_is_within(const char *path, const char *top) {
    const char *rest = text_after_prefix(path, top);
    return rest && (*rest == '\0' || *rest == '/' || strcmp(top, "/") == 0);
}

int cgroups_normalize(const Cgroups *cgroups, const char *text, char **ret, Error *error) {
    CLEANUP(string_list_done) StringList parts = {0};
    CLEANUP(buffer_done) Buffer path = {0};

    if (!cgroups->root)
        return error_set(error, ENOENT, "no-such-cgroup",
                         "cannot find cgroup '%.200s': cgroup v2 is not mounted", text);
    if (string_list_split(&parts,
                          cgroup_path_is_within(text, cgroups->root) ? text + strlen(cgroups->root) : text,
                          "/") < 0)
        return error_no_memory(error);
    for (size_t i = 0; i < parts.count; i++) {
        if (strcmp(parts.items[i], "..") == 0)
            return error_set(error, EINVAL, "no-such-cgroup", "'%.200s' is not a cgroup's path: it has '..'",
                             text);
        if (strcmp(parts.items[i], ".") != 0)
            buffer_printf(&path, "/%s", parts.items[i]);
    }
    if (path.length == 0)
        buffer_add(&path, "/");
    *ret = buffer_take(&path);
    return *ret ? 0 : error_no_memory(error);
}

static bool folder_of(const Cgroups *cgroups, const char *path, char folder[static PATH_MAX],
                      struct stat *ret) {
    return cgroups->root && snprintf(folder, PATH_MAX, "%s%s", cgroups->root, path) < PATH_MAX &&
           stat(folder, ret) == 0 && S_ISDIR(ret->st_mode);
}

uint64_t cgroups_id(const Cgroups *cgroups, const char *path) {
    char folder[PATH_MAX];
    struct stat info;
    return folder_of(cgroups, path, folder, &info) ? info.st_ino : 0;
}

bool cgroups_knows(const Cgroups *cgroups, const char *path) {
    for (const Entry *entry = cgroups->entries; entry; entry = entry->hh.next)
        if (strcmp(entry->path, path) == 0)
            return true;
    return cgroups_id(cgroups, path) != 0;
}

static Entry *find(const Cgroups *cgroups, uint64_t id) {
    Entry *entry;
    HASH_FIND(hh, cgroups->entries, &id, sizeof(id), entry);
    return entry;
}

/* FNV-1a. */
static uint64_t identity_of(const char *path) {
    uint64_t hash = 0xcbf29ce484222325;
    for (; *path; path++)
        hash = (hash ^ (unsigned char)*path) * 0x100000001b3;
    return hash | 1;
}

static void learn(Cgroups *cgroups, uint64_t id, const char *path) {
    const size_t size = strlen(path) + 1;
    Entry *entry = id == 0 || find(cgroups, id) ? NULL : calloc(1, sizeof(Entry) + size);
    if (!entry)
        return;

    entry->id = id;
    entry->identity = identity_of(path);
    entry->used_ns = monotonic_ns();
    memcpy(entry->path, path, size);
    HASH_ADD(hh, cgroups->entries, id, sizeof(id), entry);
    if (!entry->hh.tbl)
        free(entry);
}

/* Children go to the end of the table. */
static void learn_children(Cgroups *cgroups, Entry *parent) {
    char path[PATH_MAX];
    struct stat info;

    parent->is_gone = !folder_of(cgroups, parent->path, path, &info) || info.st_ino != parent->id;
    DIR *folder = parent->is_gone || info.st_nlink == LEAF_LINKS ? NULL : opendir(path);
    if (!folder)
        return;
    for (const struct dirent *child; (child = readdir(folder));) {
        if (child->d_type != DT_DIR || strcmp(child->d_name, ".") == 0 || strcmp(child->d_name, "..") == 0)
            continue;
        const char *above = strcmp(parent->path, "/") == 0 ? "" : parent->path;
        if (snprintf(path, sizeof(path), "%s/%s", above, child->d_name) < (int)sizeof(path))
            learn(cgroups, child->d_ino, path);
    }
    closedir(folder);
}

static void learn_all(Cgroups *cgroups) {
    cgroups->scanned_ns = monotonic_ns();
    learn(cgroups, cgroups_id(cgroups, "/"), "/");
    for (Entry *entry = cgroups->entries; entry; entry = entry->hh.next)
        if (!entry->is_gone)
            learn_children(cgroups, entry);
}

void cgroups_scan(Cgroups *cgroups) {
    Entry *entry;
    Entry *next;

    learn_all(cgroups);
    HASH_ITER(hh, cgroups->entries, entry, next)
        if (entry->is_gone && entry->used_ns + FORGET_NS < cgroups->scanned_ns)
            forget(cgroups, entry);
}

void cgroups_scan_below(Cgroups *cgroups, uint64_t id) {
    Entry *entry = find(cgroups, id);
    if (entry)
        learn_children(cgroups, entry);
}

CgroupName cgroups_name(Cgroups *cgroups, uint64_t id) {
    Entry *entry = find(cgroups, id);
    if (!entry && monotonic_ns() > cgroups->scanned_ns + RESCAN_NS) {
        learn_all(cgroups);
        entry = find(cgroups, id);
    }
    if (!entry)
        return (CgroupName){.path = "(deleted)", .identity = 1};

    entry->used_ns = MAX(entry->used_ns, cgroups->scanned_ns);
    return (CgroupName){entry->path, entry->identity, entry->is_gone};
}
