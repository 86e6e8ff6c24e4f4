#include "daemon/store/cgroups.h"

#define HASH_NONFATAL_OOM 1
#include <dirent.h>
#include <limits.h>
#include <mntent.h>
#include <sys/stat.h>
#include <uthash.h>

#include "daemon/containers/identity.h"
#include "daemon/containers/labels.h"
#include "daemon/containers/match.h"
#include "daemon/containers/runtimes.h"
#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/list.h"
#include "lib/util/nearest.h"
#include "lib/util/text.h"

/* Well above the time between two sweeps, each of which asks for the cgroups of all rows. */
#define FORGET_NS (120 * NS_PER_SECOND)
/* The links of a folder that has no folders in it. */
#define LEAF_LINKS 2
#define ROOT_ID 1

/* Both tables have these: one by identity, and one by id whose entries have no path. */
typedef struct Entry {
    UT_hash_handle hh;
    uint64_t key;
    uint64_t used_ns;
    uint64_t gone_ns;
    struct Entry *name; /* of an id */
    unsigned n_ids;     /* that point to a name */
    uint64_t id;        /* the last that had a name */
    Label label;        /* of a name */
    char path[];
} Entry;

struct Cgroups {
    Probe *probe;
    char *root; /* NULL when version 2 is not mounted */
    Entry *ids;
    Entry *names;
    Labels labels;
    const char *unknown; /* the path of a cgroup that was never seen; NULL before the start */
    uint64_t missed;     /* events, as of the last scan */
    uint64_t now_ns;     /* roughly */
};

int cgroups_new(Probe *probe, Cgroups **ret) {
    Cgroups *cgroups = calloc(1, sizeof(Cgroups));
    if (!cgroups)
        return -ENOMEM;

    cgroups->probe = probe;
    AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && !cgroups->root && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            cgroups->root = strdup(mount->mnt_dir);
    *ret = cgroups;
    return 0;
}

static void forget_before(Cgroups *cgroups, Entry **table, uint64_t ns) {
    Entry *entry;
    Entry *next;

    HASH_ITER(hh, *table, entry, next)
        if (ns == UINT64_MAX || (entry->gone_ns != 0 && entry->n_ids == 0 && entry->used_ns < ns)) {
            if (entry->name)
                entry->name->n_ids--;
            HASH_DEL(*table, entry);
            if (!entry->name)
                label_done(&cgroups->labels, &entry->label);
            free(entry);
        }
}

void cgroups_free(Cgroups *cgroups) {
    forget_before(cgroups, &cgroups->ids, UINT64_MAX);
    forget_before(cgroups, &cgroups->names, UINT64_MAX);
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

static Entry *find(Entry *table, uint64_t key) {
    Entry *entry;
    HASH_FIND(hh, table, &key, sizeof(key), entry);
    return entry;
}

/* NULL when out of memory. */
static Entry *add(Entry **table, uint64_t key, const char *path) {
    Entry *entry = calloc(1, sizeof(Entry) + strlen(path) + 1);
    if (!entry)
        return NULL;
    entry->key = key;
    stpcpy(entry->path, path);
    HASH_ADD(hh, *table, key, sizeof(key), entry);
    if (entry->hh.tbl)
        return entry;
    free(entry);
    return NULL;
}

/* It goes to the end of the table. */
static Entry *learn(Cgroups *cgroups, uint64_t id, const char *path, const Label *parent) {
    Entry *entry = find(cgroups->ids, id);
    if (entry || id == 0)
        return entry;

    Entry *name = find(cgroups->names, identity_of(path));
    if (!name && (name = add(&cgroups->names, identity_of(path), path)))
        label_init(&cgroups->labels, &name->label, name->path, parent, monotonic_ns());
    entry = name ? add(&cgroups->ids, id, "") : NULL;
    if (!entry)
        return NULL;
    entry->name = name;
    name->n_ids++;
    if (id > name->id) { /* ids only grow */
        name->id = id;
        name->gone_ns = 0;
    }
    return entry;
}

static void learn_child(Cgroups *cgroups, const Entry *parent, uint64_t id, const char *name) {
    const char *above = parent->name->path;
    char path[PATH_MAX];

    if (*above == '/' &&
        snprintf(path, sizeof(path), "%s/%s", above[1] ? above : "", name) < (int)sizeof(path))
        learn(cgroups, id, path, &parent->name->label);
}

static void note_gone(Entry *entry) {
    entry->gone_ns = entry->used_ns = monotonic_ns();
    if (entry->name->id == entry->key)
        entry->name->gone_ns = entry->name->used_ns = entry->gone_ns;
}

static void scan_children(Cgroups *cgroups, Entry *parent) {
    char path[PATH_MAX];
    struct stat info;

    if (!folder_of(cgroups, parent->name->path, path, &info) || info.st_ino != parent->key) {
        note_gone(parent);
        return;
    }
    DIR *folder = info.st_nlink == LEAF_LINKS ? NULL : opendir(path);
    if (!folder)
        return;
    for (const struct dirent *child; (child = readdir(folder));)
        if (child->d_type == DT_DIR && strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0)
            learn_child(cgroups, parent, child->d_ino, child->d_name);
    closedir(folder);
}

static void scan(Cgroups *cgroups) {
    cgroups->missed = probe_cgroups_missed(cgroups->probe);
    learn(cgroups, cgroups_id(cgroups, "/"), "/", NULL);
    for (Entry *entry = cgroups->ids; entry; entry = entry->hh.next)
        if (entry->gone_ns == 0)
            scan_children(cgroups, entry);
}

void cgroups_start(Cgroups *cgroups) {
    if (cgroups->unknown)
        return;
    cgroups->unknown = cgroups_id(cgroups, "/") == ROOT_ID ? "(deleted)" : "(outside)";
    cgroups->now_ns = monotonic_ns();
    scan(cgroups);
}

void cgroups_catch_up(Cgroups *cgroups) {
    for (const CgroupEvent *event; (event = probe_take_cgroup_event(cgroups->probe));) {
        Entry *entry = find(cgroups->ids, event->parent != 0 ? event->parent : event->id);
        if (entry && event->parent != 0)
            learn_child(cgroups, entry, event->id, event->name);
        else if (entry && entry->gone_ns == 0)
            note_gone(entry);
    }
    if (cgroups->unknown && cgroups->missed != probe_cgroups_missed(cgroups->probe))
        scan(cgroups);
    labels_settle(&cgroups->labels, monotonic_ns());
}

void cgroups_forget(Cgroups *cgroups) {
    cgroups->now_ns = monotonic_ns();
    if (cgroups->now_ns > FORGET_NS) {
        forget_before(cgroups, &cgroups->ids, cgroups->now_ns - FORGET_NS);
        forget_before(cgroups, &cgroups->names, cgroups->now_ns - FORGET_NS);
    }
}

bool cgroups_knows(Cgroups *cgroups, const char *path) {
    cgroups_catch_up(cgroups);
    return find(cgroups->names, identity_of(path)) || cgroups_id(cgroups, path) != 0;
}

/* An id keeps the answer that it first got, or a mark's rows would not match later ones. */
uint64_t cgroups_identity(Cgroups *cgroups, uint64_t id) {
    Entry *entry = find(cgroups->ids, id);
    if (!entry) {
        cgroups_catch_up(cgroups);
        entry = find(cgroups->ids, id);
    }
    if (!entry && (entry = learn(cgroups, id, cgroups->unknown, NULL)))
        entry->gone_ns = cgroups->now_ns;
    if (!entry)
        return identity_of(cgroups->unknown);
    entry->used_ns = MAX(entry->used_ns, cgroups->now_ns);
    return entry->name->key;
}

CgroupName cgroups_name(Cgroups *cgroups, uint64_t identity) {
    Entry *name = find(cgroups->names, identity);
    if (!name)
        return (CgroupName){.path = cgroups->unknown, .container = cgroups->unknown};
    name->used_ns = MAX(name->used_ns, cgroups->now_ns);
    return (CgroupName){name->path, name->gone_ns, label_name(&name->label) ?: name->path,
                        name->label.settled_ns};
}

uint64_t cgroups_container_at(Cgroups *cgroups, uint64_t identity, uint64_t at_ns) {
    Entry *name = find(cgroups->names, identity);
    if (name)
        name->used_ns = MAX(name->used_ns, cgroups->now_ns);
    const uint64_t container = name ? label_identity_at(&name->label, at_ns) : 0;
    return container != 0 ? container : identity_of(cgroups->unknown);
}

const char *cgroups_container_name(const Cgroups *cgroups, uint64_t container) {
    return labels_name_of(&cgroups->labels, container) ?: cgroups->unknown;
}

static bool is_owned(const Entry *name, CgroupOwner owner, const char *wanted) {
    return owner == OWNER_UNIT ? cgroup_is_in_unit(name->path, wanted)
                               : container_matches(label_name(&name->label) ?: "", wanted);
}

static bool has_owned_parent(const Cgroups *cgroups, const Entry *name, CgroupOwner owner,
                             const char *wanted) {
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%.*s", (int)(strrchr(name->path, '/') - name->path), name->path);
    const Entry *parent = find(cgroups->names, identity_of(path));
    return parent && is_owned(parent, owner, wanted);
}

int cgroups_find(Cgroups *cgroups, CgroupOwner owner, const char *wanted, StringList *running, Error *error) {
    char word[CONTAINER_NAME_SIZE];
    bool is_found = false;

    cgroups_start(cgroups);
    cgroups_catch_up(cgroups);
    snprintf(word, sizeof(word), "%s%s", wanted, owner == OWNER_UNIT ? unit_missing_suffix(wanted) : "");
    for (const Entry *name = cgroups->names; name; name = name->hh.next) {
        if ((running && (name->gone_ns != 0 || name->path[0] != '/')) || !is_owned(name, owner, wanted))
            continue;
        if (!running)
            return 0;
        is_found = true;
        if (!has_owned_parent(cgroups, name, owner, wanted) && string_list_add(running, name->path) < 0)
            return error_no_memory(error);
    }
    if (is_found)
        return 0;

    Nearest nearest = nearest_start(word);
    for (const Entry *name = cgroups->names; name; name = name->hh.next)
        if (label_name(&name->label) && (!running || name->gone_ns == 0))
            nearest_offer(&nearest,
                          owner == OWNER_UNIT ? layout_of(name->path).unit : label_name(&name->label));
    return error_set(error, ENOENT, "no-such-cgroup", "no %s%s is named '%s'%s. See '%s'",
                     running ? "running " : "", owner == OWNER_UNIT ? "unit" : "container", word,
                     nearest_hint(&nearest),
                     owner == OWNER_UNIT ? "systemctl list-units" : "pmusys top --by container");
}
