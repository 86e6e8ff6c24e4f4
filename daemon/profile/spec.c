#include "daemon/profile/spec.h"

#include <ctype.h>
#include <string.h>

#include "daemon/stacks/sampler.h"
#include "lib/util/parse.h"

#define KEYS_DEFAULT (KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_RESULT) | KEY_BIT(KEY_OP))
#define COMM_LENGTH_MAX 15
#define EVENTS_MAX (PROFILE_EVENTS_MAX - TIME_COUNT)

void profile_spec_init(ProfileSpec *spec, const char *name) {
    *spec = (ProfileSpec){
        .keys = KEYS_DEFAULT,
        .measure = MEASURE_AUTO,
        .max_rows = PROFILE_ROWS_DEFAULT,
        .frequency = FREQUENCY_PACED,
    };
    snprintf(spec->name, sizeof(spec->name), "%s", name);
}

void profile_spec_done(ProfileSpec *spec) {
    free(spec->events);
    free(spec->stack_event);
    syscall_set_freep(&spec->syscalls);
    id_list_done(&spec->pids);
    id_list_done(&spec->tids);
    id_list_done(&spec->cpus);
    string_list_done(&spec->cgroups);
    string_list_done(&spec->containers);
    string_list_done(&spec->units);
    string_list_done(&spec->comms);
    string_list_done(&spec->regions);
    *spec = (ProfileSpec){0};
}

int profile_spec_copy(const ProfileSpec *spec, ProfileSpec *ret) {
    ProfileSpec copy = *spec;

    copy.events = spec->events ? strdup(spec->events) : NULL;
    copy.stack_event = spec->stack_event ? strdup(spec->stack_event) : NULL;
    copy.syscalls = NULL;
    copy.pids = copy.tids = copy.cpus = (IdList){0};
    copy.cgroups = copy.containers = copy.units = copy.comms = copy.regions = (StringList){0};

    if ((spec->events && !copy.events) || (spec->stack_event && !copy.stack_event) ||
        (spec->syscalls && syscall_set_copy(spec->syscalls, &copy.syscalls) < 0) ||
        id_list_copy(&spec->pids, &copy.pids) < 0 || id_list_copy(&spec->tids, &copy.tids) < 0 ||
        id_list_copy(&spec->cpus, &copy.cpus) < 0 || string_list_copy(&spec->cgroups, &copy.cgroups) < 0 ||
        string_list_copy(&spec->containers, &copy.containers) < 0 ||
        string_list_copy(&spec->units, &copy.units) < 0 || string_list_copy(&spec->comms, &copy.comms) < 0 ||
        string_list_copy(&spec->regions, &copy.regions) < 0) {
        profile_spec_done(&copy);
        return -ENOMEM;
    }
    *ret = copy;
    return 0;
}

static const char *events_of(const ProfileSpec *spec) {
    return spec->events ? spec->events : "auto";
}

/* Putting a list in another order is no reason to lose a profile's totals. */
static bool includes_all(const StringList *list, const StringList *other) {
    for (size_t i = 0; i < other->count; i++)
        if (!string_list_contains(list, other->items[i]))
            return false;
    return true;
}

static bool same_members(const StringList *a, const StringList *b) {
    return includes_all(a, b) && includes_all(b, a);
}

static bool same_scope(const ProfileSpec *a, const ProfileSpec *b) {
    return syscall_set_equal(a->syscalls, b->syscalls) && id_list_equal(&a->pids, &b->pids) &&
           id_list_equal(&a->tids, &b->tids) && id_list_equal(&a->cpus, &b->cpus) &&
           same_members(&a->cgroups, &b->cgroups) && same_members(&a->containers, &b->containers) &&
           same_members(&a->units, &b->units) && same_members(&a->comms, &b->comms) &&
           a->from_exec == b->from_exec && a->restricted == b->restricted &&
           a->pid_namespace == b->pid_namespace;
}

bool profile_spec_equal(const ProfileSpec *a, const ProfileSpec *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(events_of(a), events_of(b)) == 0 && same_scope(a, b) &&
           (a->keys | KEY_BIT(KEY_SYSCALL)) == (b->keys | KEY_BIT(KEY_SYSCALL)) && a->measure == b->measure &&
           a->max_rows == b->max_rows && a->frequency == b->frequency &&
           strcmp(a->stack_event ?: "", b->stack_event ?: "") == 0 &&
           string_list_equal(&a->regions, &b->regions) && a->configured == b->configured &&
           a->strict == b->strict && a->cgroup_labels == b->cgroup_labels && a->owner == b->owner &&
           a->owner_group == b->owner_group;
}

int profile_name_check(const char *name, Error *error) {
    bool valid = isalnum((unsigned char)name[0]) && strlen(name) <= PROFILE_NAME_MAX;

    for (const char *c = name; valid && *c; c++)
        valid = isalnum((unsigned char)*c) || strchr("._-", *c);
    if (!valid)
        return error_set(error, EINVAL, "bad-value",
                         "'%.100s' cannot name a profile: use up to %d letters, digits, '.', '-' and '_', "
                         "and start with a letter or digit",
                         name, PROFILE_NAME_MAX);
    return 0;
}

static int check_sizes(const ProfileSpec *spec, Error *error) {
    const struct {
        const char *noun;
        size_t count;
        size_t limit;
    } sizes[] = {
        {"PIDs", spec->pids.count, PROFILE_PIDS_MAX},
        {"TIDs", spec->tids.count, PROFILE_PIDS_MAX},
        {"cgroups", spec->cgroups.count + spec->containers.count + spec->units.count, PROFILE_CGROUPS_MAX},
        {"command names", spec->comms.count, PROFILE_COMMS_MAX},
        {"regions", spec->regions.count, PROFILE_REGIONS_MAX},
        {"rows", spec->max_rows, spec->restricted ? PROFILE_ROWS_DEFAULT : PROFILE_ROWS_MAX},
    };

    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
        if (sizes[i].count > sizes[i].limit)
            return error_set(error, E2BIG, "limit", "%zu %s are more than the limit of %zu for a profile",
                             sizes[i].count, sizes[i].noun, sizes[i].limit);
    return 0;
}

static int check_comms(const StringList *comms, Error *error) {
    for (size_t i = 0; i < comms->count; i++)
        if (strlen(comms->items[i]) > COMM_LENGTH_MAX)
            return error_set(error, EINVAL, "bad-value",
                             "no command is named '%.100s': the kernel keeps %d bytes of a name. Use '%.*s'",
                             comms->items[i], COMM_LENGTH_MAX, COMM_LENGTH_MAX, comms->items[i]);
    return 0;
}

static int check_events(const ProfileSpec *spec, Error *error) {
    CLEANUP(event_list_done) EventList events = {0};

    const int r = event_list_parse(events_of(spec), &events, error);
    if (r < 0)
        return r;
    if (events.count > EVENTS_MAX)
        return error_set(error, E2BIG, "limit", "%zu events are more than the limit of %d for a profile",
                         events.count, EVENTS_MAX);

    for (size_t i = 0; spec->restricted && i < events.count; i++)
        if (!event_is_unprivileged(&events.items[i]))
            return error_set(error, EACCES, "not-permitted",
                             "only root may count '%s': other users have core-PMU and software events",
                             events.items[i].name);
    return 0;
}

static int check_stacks(const ProfileSpec *spec, Error *error) {
    const uint32_t most = spec->restricted ? PROFILE_HZ_MAX_FOR_USERS : PROFILE_HZ_MAX;
    CLEANUP(stack_event_done) StackEvent event = {0};

    if (spec->frequency != 0 && spec->frequency != FREQUENCY_PACED &&
        (spec->frequency < PROFILE_HZ_MIN || spec->frequency > most))
        return error_set(error, EINVAL, "limit", "cannot sample at %u Hz: use %d to %u%s, or 0 for no stacks",
                         spec->frequency, PROFILE_HZ_MIN, most,
                         spec->restricted ? " unless you are root" : "");
    const int r = stack_event_parse(spec->stack_event, &event, error);
    if (r < 0)
        return r;
    if (spec->frequency == 0 && spec->stack_event)
        return error_set(error, EINVAL, "bad-value",
                         "there are no stacks to weigh, since the stack sampler is off");
    if (spec->restricted && event.kind == STACK_EVENT_OVERFLOWS &&
        !event_is_unprivileged(&event.events.items[0]))
        return error_set(error, EACCES, "not-permitted",
                         "only root may sample '%s': other users have core-PMU and software events",
                         spec->stack_event);
    return 0;
}

/* The default keys are narrowed to those that samples have. */
static int check_timer_only(const ProfileSpec *spec, Error *error) {
    const KeyMask lacking =
        spec->keys & ~KEY_BIT(KEY_SYSCALL) & (~keys_with(KEY_IS_CALLER) | keys_with(KEY_IS_TASK_ID));
    const bool has_stack_event = spec->stack_event && strcmp(spec->stack_event, "auto") != 0 &&
                                 !stack_event_is_timer(spec->stack_event);
    const char *problem = spec->frequency == 0                   ? "the stack sampler is off"
                          : strcmp(events_of(spec), "auto") != 0 ? "it counts no events"
                          : spec->regions.count > 0              ? "it measures no regions"
                          : has_stack_event                      ? "it weighs stacks by nothing else"
                                                                 : NULL;

    if (problem)
        return error_set(error, EINVAL, "bad-value", "Measure=none has only the sampler's timer, and %s",
                         problem);
    FOR_EACH_KEY(key, spec->keys != KEYS_DEFAULT ? lacking : 0)
        return error_set(error, EINVAL, "bad-value",
                         "Measure=none cannot record %s, only syscall, comm, cgroup, container and cpu",
                         key_name(key));
    return 0;
}

int profile_spec_check(const ProfileSpec *spec, Error *error) {
    if (spec->restricted && spec->regions.count > 0)
        return error_set(error, EACCES, "not-permitted", "only root may measure regions");
    if (spec->from_exec && spec->pids.count == 0)
        return error_set(error, EINVAL, "bad-value", "from_exec needs pids, whose execve it waits for");
    if (spec->cgroup_labels && !(keys_recorded(spec->keys) & KEY_BIT(KEY_CGROUP)))
        return error_set(error, EINVAL, "bad-value", "CgroupLabels= needs cgroup or thread in By=");

    int r = profile_name_check(spec->name, error);
    if (r >= 0)
        r = check_sizes(spec, error);
    if (r >= 0)
        r = check_comms(&spec->comms, error);
    if (r >= 0)
        r = check_stacks(spec, error);
    if (r >= 0 && spec->measure == MEASURE_NONE)
        r = check_timer_only(spec, error);
    return r < 0 ? r : check_events(spec, error);
}
