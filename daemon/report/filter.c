#include "daemon/report/filter.h"

#include "daemon/containers/match.h"
#include "lib/util/clock.h"

KeyMask filter_keys(const ReportQuery *query) {
    return (query->tids.count > 0 ? KEY_BIT(KEY_THREAD) : 0) |
           (query->pids.count > 0 ? KEY_BIT(KEY_PROCESS) : 0) |
           (query->comms.count > 0 ? KEY_BIT(KEY_COMM) : 0) |
           (query->cgroups.count + query->units.count > 0 ? KEY_BIT(KEY_CGROUP) : 0) |
           (query->containers.count > 0 ? KEY_BIT(KEY_CONTAINER) : 0) |
           (query->cpus.count > 0 ? KEY_BIT(KEY_CPU) : 0);
}

static int check_known(Cgroups *cgroups, CgroupOwner owner, const StringList *names, Error *error) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < names->count; i++)
        r = cgroups_find(cgroups, owner, names->items[i], NULL, error);
    return r;
}

int filter_init(Filter *filter, const Profile *profile, const ReportQuery *query, Error *error) {
    const Viewer *viewer = &query->viewer;

    *filter = (Filter){.profile = profile, .query = query};
    if (key_list_mask(&query->by) & KEY_BIT(KEY_CONTAINER))
        cgroups_catch_up(profile->engine->cgroups);
    int r = check_known(profile->engine->cgroups, OWNER_CONTAINER, &query->containers, error);
    if (r == 0)
        r = check_known(profile->engine->cgroups, OWNER_UNIT, &query->units, error);
    if (r < 0)
        return r;
    filter->names_ns = monotonic_ns();

    for (size_t i = 0; i < query->cgroups.count; i++) {
        AUTO_FREE char *path = NULL;
        r = cgroups_normalize(profile->engine->cgroups, query->cgroups.items[i], &path, error);
        if (r < 0)
            return r;
        if (!cgroups_knows(profile->engine->cgroups, path))
            return error_set(error, ENOENT, "no-such-cgroup", "there is no cgroup %.400s", path);
        if (string_list_add(&filter->cgroups, path) < 0)
            return error_no_memory(error);
    }

    filter->translates = !profile_shares_pids(profile, viewer) &&
                         (query->thread_totals ||
                          ((filter_keys(query) | key_list_mask(&query->by)) & keys_with(KEY_IS_TASK_ID)));
    if (!filter->translates || viewer->anonymous)
        return 0;
    return task_list_read(profile->engine->probe, profile->scope.pid_namespace,
                          pid_namespace_from_inode(viewer->pid_namespace), &filter->tasks, error);
}

void filter_done(Filter *filter) {
    string_list_done(&filter->cgroups);
    task_list_done(&filter->tasks);
}

/* Only a task that is alive can be looked up, and its number may have gone to another. */
Ids filter_ids(const Filter *filter, const RowKey *key) {
    if (!filter->translates)
        return (Ids){key->tid, key->pid};

    const TaskEntry *thread = task_list_find(&filter->tasks, key->tid);
    const TaskEntry *process = task_list_find(&filter->tasks, key->pid);
    return (Ids){thread && thread->thread == key->thread ? thread->tid : 0,
                 process && process->process_start == key->process_start ? process->pid : 0};
}

uint64_t filter_container(const Filter *filter, const RowKey *key) {
    return cgroups_container_at(filter->profile->engine->cgroups, key->cgroup, filter->names_ns);
}

static bool cgroup_passes(const Filter *filter, const RowKey *key) {
    const ReportQuery *query = filter->query;
    Cgroups *cgroups = filter->profile->engine->cgroups;

    if (filter->cgroups.count + query->units.count + query->containers.count == 0)
        return true;
    const char *path = cgroups_name(cgroups, key->cgroup).path;
    for (size_t i = 0; i < filter->cgroups.count; i++)
        if (cgroup_path_is_within(path, filter->cgroups.items[i]))
            return true;
    for (size_t i = 0; i < query->units.count; i++)
        if (cgroup_is_in_unit(path, query->units.items[i]))
            return true;
    for (size_t i = 0; i < query->containers.count; i++)
        if (container_matches(cgroups_container_name(cgroups, filter_container(filter, key)),
                              query->containers.items[i]))
            return true;
    return false;
}

bool filter_passes(const Filter *filter, const RowKey *key) {
    const ReportQuery *query = filter->query;
    const Ids ids = filter_ids(filter, key);

    if ((key->flags & ROW_OTHER) && (filter_keys(query) & ~(key->cgroup != 0 ? KEYS_OF_FOLDED : 0)))
        return false;
    return cgroup_passes(filter, key) &&
           (query->pids.count + query->tids.count == 0 || id_list_contains(&query->pids, ids.pid) ||
            id_list_contains(&query->tids, ids.tid)) &&
           (query->cpus.count == 0 || id_list_contains(&query->cpus, key->cpu)) &&
           (query->comms.count == 0 || string_list_contains(&query->comms, key->comm));
}
