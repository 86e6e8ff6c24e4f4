#include "daemon/profile/scope.h"

#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "daemon/bpf/settings.h"
#include "daemon/bpf/tasks.h"
#include "lib/events/cpus.h"
#include "lib/util/parse.h"

#define LISTED_MAX 4

static int check_ids(const TaskList *tasks, const IdList *ids, bool are_processes, Error *error) {
    for (size_t i = 0; i < ids->count; i++) {
        const TaskEntry *task = task_list_find(tasks, ids->items[i]);
        if (!task)
            return error_set(error, ESRCH, "no-such-process", "there is no %s %" PRIu32,
                             are_processes ? "process" : "thread", ids->items[i]);
        if (are_processes && task->own_pid != task->own_tid)
            return error_set(error, ESRCH, "no-such-process",
                             "%" PRIu32 " is a thread of process %" PRIu32
                             ". Name the process, or the thread as a TID",
                             task->own_tid, task->own_pid);
    }
    return 0;
}

static int check_tasks(const Scope *scope, Error *error) {
    CLEANUP(task_list_done) TaskList tasks = {0};
    const ProfileSpec *spec = scope->spec;
    const uint32_t own = pid_namespace_own();

    if (scope->pid_namespace != 0 && !probe_can_read_kernel(scope->engine->probe))
        return error_set(error, EPERM, "not-permitted",
                         "under kernel lockdown the probe cannot follow PID namespaces. Ask from outside.");
    /* From inside a namespace the daemon cannot see every task, though the probe can. */
    if (spec->pids.count + spec->tids.count == 0 || (own != 0 && own != scope->pid_namespace))
        return 0;

    int r = task_list_read(scope->engine->probe, scope->pid_namespace, 0, &tasks, error);
    if (r == 0)
        r = check_ids(&tasks, &spec->pids, true, error);
    return r < 0 ? r : check_ids(&tasks, &spec->tids, false, error);
}

static int add_cgroup(Scope *scope, const char *text, Error *error) {
    AUTO_FREE char *path = NULL;

    const int r = cgroups_normalize(scope->engine->cgroups, text, &path, error);
    if (r < 0 || string_list_contains(&scope->cgroups, path))
        return r;
    const uint64_t id = cgroups_id(scope->engine->cgroups, path);
    if (id == 0 && !scope->spec->configured)
        return error_set(error, ENOENT, "no-such-cgroup", "there is no cgroup %.400s", path);
    if (scope->cgroups.count == PROFILE_CGROUPS_MAX)
        return error_set(error, E2BIG, "limit",
                         "that is more than the limit of %d cgroups for a profile. Name fewer containers, or "
                         "a cgroup above them",
                         PROFILE_CGROUPS_MAX);
    scope->cgroup_ids[scope->cgroups.count] = id;
    return string_list_add(&scope->cgroups, path) < 0 ? error_no_memory(error) : 0;
}

static int add_owned(Scope *scope, CgroupOwner owner, const StringList *names, Error *error) {
    CLEANUP(string_list_done) StringList paths = {0};
    int r = 0;

    for (size_t i = 0; r == 0 && i < names->count; i++)
        r = cgroups_find(scope->engine->cgroups, owner, names->items[i], &paths, error);
    for (size_t i = 0; r == 0 && i < paths.count; i++)
        r = add_cgroup(scope, paths.items[i], error);
    return r;
}

static int check_cpus(const IdList *cpus, Error *error) {
    CLEANUP(id_list_done) IdList possible = {0};

    const int r = cpus->count > 0 ? cpus_possible(&possible, error) : 0;
    for (size_t i = 0; r == 0 && i < cpus->count; i++)
        if (!id_list_contains(&possible, cpus->items[i]))
            return error_set(error, ENODEV, "no-such-cpu",
                             "this machine has no CPU %" PRIu32 "; its last is %u", cpus->items[i],
                             cpus_limit(&possible) - 1);
    return r;
}

int scope_init(Scope *scope, Engine *engine, const ProfileSpec *spec, Error *error) {
    *scope = (Scope){
        .engine = engine, .spec = spec, .pid_namespace = pid_namespace_from_inode(spec->pid_namespace)};

    int r = check_cpus(&spec->cpus, error);
    for (size_t i = 0; r == 0 && i < spec->cgroups.count; i++)
        r = add_cgroup(scope, spec->cgroups.items[i], error);
    if (r == 0)
        r = add_owned(scope, OWNER_UNIT, &spec->units, error);
    scope->n_described = scope->cgroups.count;
    if (r == 0)
        r = add_owned(scope, OWNER_CONTAINER, &spec->containers, error);
    return r < 0 ? r : check_tasks(scope, error);
}

void scope_done(Scope *scope) {
    string_list_done(&scope->cgroups);
}

int scope_install(const Scope *scope, unsigned profile, Error *error) {
    Probe *probe = scope->engine->probe;
    const ProfileSpec *spec = scope->spec;
    const ScopeSettings settings = {
        .pid_namespace = scope->pid_namespace,
        .cpus = &spec->cpus,
        .comms = &spec->comms,
        .by_lineage = spec->pids.count + spec->tids.count > 0,
        .by_cgroup = scope->cgroups.count > 0,
        .from_exec = spec->from_exec && spec->measure != MEASURE_NONE, /* which sees no execve */
        .restricted = spec->restricted,
        .uid = spec->owner,
        .gid = spec->owner_group,
    };

    settings_set_scope(probe, profile, &settings);
    int r = 0;
    for (size_t i = 0; r == 0 && i < spec->pids.count; i++)
        r = settings_add_target(probe, profile, TARGET_PROCESS, spec->pids.items[i]);
    for (size_t i = 0; r == 0 && i < spec->tids.count; i++)
        r = settings_add_target(probe, profile, TARGET_THREAD, spec->tids.items[i]);
    for (size_t i = 0; r == 0 && i < scope->cgroups.count; i++)
        r = settings_add_target(probe, profile, TARGET_CGROUP, scope->cgroup_ids[i]);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot tell the probe whom to measure: %s",
                         strerror(-r));
    return settings.by_lineage ? tasks_seed(probe, profile, error) : 0;
}

void scope_remove(const Scope *scope, unsigned profile) {
    Probe *probe = scope->engine->probe;

    for (size_t i = 0; i < scope->spec->pids.count; i++)
        settings_remove_target(probe, profile, TARGET_PROCESS, scope->spec->pids.items[i]);
    for (size_t i = 0; i < scope->spec->tids.count; i++)
        settings_remove_target(probe, profile, TARGET_THREAD, scope->spec->tids.items[i]);
    for (size_t i = 0; i < scope->cgroups.count; i++)
        settings_remove_target(probe, profile, TARGET_CGROUP, scope->cgroup_ids[i]);
}

void scope_follow_cgroups(Scope *scope, unsigned profile) {
    Engine *engine = scope->engine;

    for (size_t i = 0; i < scope->cgroups.count; i++) {
        const uint64_t id = cgroups_id(engine->cgroups, scope->cgroups.items[i]);
        if (id == scope->cgroup_ids[i] || settings_add_target(engine->probe, profile, TARGET_CGROUP, id) < 0)
            continue;
        settings_remove_target(engine->probe, profile, TARGET_CGROUP, scope->cgroup_ids[i]);
        scope->cgroup_ids[i] = id;
        settings_refresh(engine->probe);
        engine_notice(engine, id == 0 ? LOG_WARNING : LOG_INFO, "profile %s: cgroup %s %s", scope->spec->name,
                      scope->cgroups.items[i],
                      id == 0 ? "was deleted. Its totals are kept, and it is measured again if it comes back"
                              : "was made, and is measured from now");
    }
}

bool scope_is_targeted(const Scope *scope) {
    const ProfileSpec *spec = scope->spec;
    return spec->pids.count + spec->tids.count + scope->cgroups.count + spec->comms.count > 0 ||
           spec->restricted;
}

/* Begins one more part of a description. Returns whether its items are to be listed; if not, it counts them.
 */
static bool begin_part(Buffer *buffer, size_t count, const char *noun, bool may_list) {
    if (count == 0)
        return false;
    const bool lists = may_list && count <= LISTED_MAX;
    buffer_add(buffer, buffer->length > 0 ? ", " : "");
    if (!lists)
        buffer_printf(buffer, "%zu ", count);
    buffer_printf(buffer, "%s%s", noun, count > 1 ? "s" : "");
    return lists;
}

static void describe_ids(Buffer *buffer, const IdList *ids, const char *noun, bool may_list) {
    if (begin_part(buffer, ids->count, noun, may_list))
        for (size_t i = 0; i < ids->count; i++)
            buffer_printf(buffer, "%c%" PRIu32, i > 0 ? ',' : ' ', ids->items[i]);
}

static void describe_texts(Buffer *buffer, const StringList *texts, const char *noun, bool may_list) {
    if (begin_part(buffer, texts->count, noun, may_list))
        for (size_t i = 0; i < texts->count; i++)
            buffer_printf(buffer, "%c%s", i > 0 ? ',' : ' ', texts->items[i]);
}

void scope_describe(const Scope *scope, bool shows_who, Buffer *buffer) {
    const ProfileSpec *spec = scope->spec;

    describe_ids(buffer, &spec->pids, "PID", shows_who);
    describe_ids(buffer, &spec->tids, "TID", shows_who);
    describe_texts(buffer, &(StringList){scope->cgroups.items, scope->n_described}, "cgroup", true);
    describe_texts(buffer, &spec->containers, "container", true);
    describe_texts(buffer, &spec->comms, "command", shows_who);
    if (buffer->length == 0 && spec->restricted)
        buffer_printf(buffer, "processes of user %u", (unsigned)spec->owner);
    else if (buffer->length == 0)
        buffer_add(buffer, "all processes");
    if (spec->cpus.count > 0) {
        buffer_add(buffer, spec->cpus.count > 1 ? " on CPUs " : " on CPU ");
        cpus_format(&spec->cpus, buffer);
    }
}

void scope_add_warnings(const Scope *scope, Report *report) {
    for (size_t i = 0; i < scope->cgroups.count; i++)
        if (scope->cgroup_ids[i] == 0)
            report_add_text(report, &report->warnings,
                            "There is no cgroup %s now. It is measured once it is made.",
                            scope->cgroups.items[i]);
}
