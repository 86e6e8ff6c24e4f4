#include "daemon/config/settings.h"

#include <string.h>

#include "daemon/history/database.h"
#include "daemon/stacks/sampler.h"
#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_"
#define TIMEOUT_SECONDS_MAX 86400
/* SQLite takes paths of 512. */
#define STATE_DIRECTORY_MAX 400

static int copy_text(const SettingValue *value, char **ret, Error *error) {
    *ret = strdup(value->text);
    return *ret ? 0 : error_no_memory(error);
}

static int copy_words(const SettingValue *value, StringList *ret, Error *error) {
    return string_list_copy(value->words, ret) < 0 ? error_no_memory(error) : 0;
}

static int store_group(const SettingValue *value, Error *error) {
    return copy_text(value, &value->config->group_name, error);
}

static int store_listen(const SettingValue *value, Error *error) {
    return *value->text ? address_parse(value->text, &value->config->listen, error) : 0;
}

static int store_allowed_hosts(const SettingValue *value, Error *error) {
    for (size_t i = 0; i < value->words->count; i++) {
        const char *host = value->words->items[i];
        if (host[strspn(host, HOST_CHARACTERS)] != '\0')
            return error_set(error, EINVAL, "bad-value",
                             "'%.100s' is not a host name; write it with no scheme, port or wildcard", host);
    }
    return copy_words(value, &value->config->allowed_hosts, error);
}

static int store_overhead_budget(const SettingValue *value, Error *error) {
    double *budget = &value->config->overhead_budget;

    const int r = parse_percent(value->text, budget, error);
    if (r >= 0 && (*budget <= 0 || *budget > 1))
        return error_set(error, EINVAL, "bad-value", "'%.100s' must be above 0%% and at most 100%%",
                         value->text);
    return r;
}

static int store_connection_timeout(const SettingValue *value, Error *error) {
    uint64_t ns;

    const int r = parse_duration(value->text, &ns, error);
    if (r < 0)
        return r;
    if (ns == 0 || ns % NS_PER_SECOND != 0 || ns / NS_PER_SECOND > TIMEOUT_SECONDS_MAX)
        return error_set(error, EINVAL, "bad-value", "'%.100s' must be whole seconds, from 1s to 24h",
                         value->text);
    value->config->connection_timeout = (unsigned)(ns / NS_PER_SECOND);
    return 0;
}

static int store_state_directory(const SettingValue *value, Error *error) {
    if (*value->text && (*value->text != '/' || strlen(value->text) > STATE_DIRECTORY_MAX))
        return error_set(error, EINVAL, "bad-value",
                         "'%.100s' must be a full path of up to %d bytes, such as /var/lib/pmusys",
                         value->text, STATE_DIRECTORY_MAX);
    return *value->text ? copy_text(value, &value->config->state_directory, error) : 0;
}

static int store_history_size(const SettingValue *value, Error *error) {
    uint64_t *size = &value->config->history_size;

    const int r = parse_size(value->text, size, error);
    if (r >= 0 && *size != 0 && (*size < HISTORY_BYTES_MIN || *size > HISTORY_BYTES_MAX))
        return error_set(error, EINVAL, "bad-value",
                         "'%.100s' must be from 4M to 64G, or 0 to keep history in memory", value->text);
    return r;
}

static int store_events(const SettingValue *value, Error *error) {
    return copy_text(value, &value->spec->events, error);
}

static int store_measure(const SettingValue *value, Error *error) {
    return parse_measure(value->text, &value->spec->measure, error);
}

static int store_by(const SettingValue *value, Error *error) {
    KeyList keys = {0};

    const int r = key_list_parse(value->text, &keys, error);
    value->spec->keys = key_list_mask(&keys);
    return r;
}

static int store_max_rows(const SettingValue *value, Error *error) {
    uint64_t rows;

    const int r = parse_uint(value->text, 1, PROFILE_ROWS_MAX, &rows, error);
    if (r >= 0)
        value->spec->max_rows = (uint32_t)rows;
    return r;
}

static int store_syscalls(const SettingValue *value, Error *error) {
    return *value->text ? syscall_set_parse(value->text, NULL, &value->spec->syscalls, error) : 0;
}

static int store_exclude(const SettingValue *value, Error *error) {
    if (!*value->text)
        return 0;

    CLEANUP(syscall_set_freep) SyscallSet *included = TAKE_PTR(value->spec->syscalls);
    return syscall_set_parse(included ? syscall_set_text(included) : NULL, value->text,
                             &value->spec->syscalls, error);
}

static int store_pids(const SettingValue *value, Error *error) {
    return parse_pids(value->text, &value->spec->pids, error);
}

static int store_cgroups(const SettingValue *value, Error *error) {
    return copy_words(value, &value->spec->cgroups, error);
}

static int store_comms(const SettingValue *value, Error *error) {
    return copy_words(value, &value->spec->comms, error);
}

static int store_cpus(const SettingValue *value, Error *error) {
    return parse_cpus(value->text, &value->spec->cpus, error);
}

static int store_cgroup_labels(const SettingValue *value, Error *error) {
    return parse_bool(value->text, &value->spec->cgroup_labels, error);
}

static int store_stacks_over_tcp(const SettingValue *value, Error *error) {
    return parse_bool(value->text, &value->config->stacks_over_tcp, error);
}

static int store_stack_sampler(const SettingValue *value, Error *error) {
    bool on = false;

    const int r = parse_bool(value->text, &on, error);
    value->spec->frequency = on ? FREQUENCY_PACED : 0;
    return r;
}

static int store_stack_event(const SettingValue *value, Error *error) {
    return *value->text ? copy_text(value, &value->spec->stack_event, error) : 0;
}

#define PROFILE_LIST (SETTING_PROFILE | SETTING_LIST)

const Setting settings[SETTINGS_COUNT] = {
    {"Group", GROUP_DEFAULT, SETTING_EMPTY, store_group},
    {"Listen", "", SETTING_ANY_CASE, store_listen},
    {"AllowedHosts", "", SETTING_LIST | SETTING_ANY_CASE, store_allowed_hosts},
    {"StacksOverTCP", "no", SETTING_ANY_CASE, store_stacks_over_tcp},
    {"OverheadBudget", "0.5%", 0, store_overhead_budget},
    {"ConnectionTimeout", "60s", 0, store_connection_timeout},
    {"StateDirectory", "", 0, store_state_directory},
    {"HistorySize", "256M", 0, store_history_size},
    {"Events", "auto", PROFILE_LIST, store_events},
    {"Measure", "auto", SETTING_PROFILE | SETTING_ANY_CASE, store_measure},
    {"By", "thread,result,op", PROFILE_LIST | SETTING_ANY_CASE | SETTING_EMPTY, store_by},
    {"MaxRows", "65536", SETTING_PROFILE, store_max_rows},
    {"StackSampler", "yes", SETTING_PROFILE | SETTING_ANY_CASE, store_stack_sampler},
    {"StackEvent", "", PROFILE_LIST, store_stack_event},
    {"Syscalls", "", PROFILE_LIST | SETTING_NEGATES, store_syscalls},
    {"Exclude", "", PROFILE_LIST, store_exclude},
    {"Pids", "", PROFILE_LIST, store_pids},
    {"Cgroups", "", PROFILE_LIST, store_cgroups},
    {"Comms", "", PROFILE_LIST, store_comms},
    {"CPUs", "", PROFILE_LIST, store_cpus},
    {"CgroupLabels", "no", SETTING_PROFILE | SETTING_ANY_CASE, store_cgroup_labels},
};

int setting_find(const char *name, const Setting **ret, Error *error) {
    Nearest nearest = nearest_start(name);

    for (const Setting *setting = settings; setting < settings + SETTINGS_COUNT; setting++) {
        if (strcasecmp(setting->name, name) == 0) {
            *ret = setting;
            return 0;
        }
        nearest_offer(&nearest, setting->name);
    }
    return error_set(error, EINVAL, "unknown-key", "unknown key '%.64s'%s. See pmusysd.conf(5)", name,
                     nearest_hint(&nearest));
}

int setting_store(const Setting *setting, const StringList *words, Config *config, ProfileSpec *spec,
                  Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};

    for (size_t i = 0; i < words->count; i++)
        buffer_printf(&text, "%s%s", i > 0 ? "," : "", words->items[i]);
    if (text.failed)
        return error_no_memory(error);
    return setting->store(&(SettingValue){words, buffer_text(&text), config, spec}, error);
}

int setting_try(const Setting *setting, const StringList *words, Error *error) {
    CLEANUP(config_done) Config scratch = {.n_profiles = 1};
    ProfileSpec *spec = &scratch.profiles[0];

    if (words->count == 0)
        return 0;
    profile_spec_init(spec, "default");
    const int r = setting_store(setting, words, &scratch, spec, error);
    return r < 0 || !(setting->flags & SETTING_PROFILE) ? r : profile_spec_check(spec, error);
}
