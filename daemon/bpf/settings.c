#include "daemon/bpf/settings.h"

#include <string.h>

#include "daemon/bpf/sites.h"
#include "daemon/bpf/skeleton.h"
#include "lib/util/parse.h"

/* Bits are used in turn, so that a thread has long forgotten one when it comes round again. A serial is used
 * up even if the profile never starts, since threads may have been seeded with it. */
unsigned settings_claim(Probe *probe) {
    do
        probe->last_bit = (probe->last_bit + 1) % PROFILE_BITS;
    while (probe->config->active >> probe->last_bit & 1);
    probe->config->profiles[probe->last_bit] =
        (ProfileConfig){.serial = ++probe->serial, .start_ns = probe_now_ns(probe)};
    return probe->last_bit;
}

void settings_set_scope(Probe *probe, unsigned profile, const ScopeSettings *scope) {
    ProbeConfig *config = probe->config;
    ProfileConfig *own = &config->profiles[profile];

    own->pid_namespace = scope->pid_namespace;
    own->uid = scope->uid;
    own->gid = scope->gid;
    own->n_comms = (uint32_t)scope->comms->count;
    for (size_t i = 0; i < scope->comms->count; i++)
        strncpy((char *)own->comms[i], scope->comms->items[i], COMM_SIZE - 1);

    profile_mask_set(&config->by_lineage, profile, scope->by_lineage);
    profile_mask_set(&config->by_cgroup, profile, scope->by_cgroup);
    profile_mask_set(&config->by_comm, profile, scope->comms->count > 0);
    profile_mask_set(&config->from_exec, profile, scope->from_exec);
    profile_mask_set(&config->restricted, profile, scope->restricted);
    /* The daemon's trials must stay out of every other profile. */
    config->checks_each_call = config->restricted | config->by_comm | CALIBRATION_BIT;
    for (unsigned cpu = 0; cpu < probe->cpu_limit; cpu++)
        profile_mask_set(&config->cpu_profiles[cpu], profile,
                         scope->cpus->count == 0 || id_list_contains(scope->cpus, cpu));
}

int settings_add_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id) {
    probe->bpf->bss->request.target = (ScopeTarget){.id = id, .profile = profile, .kind = kind};
    return skeleton_request(probe, OPERATION_ADD_TARGET);
}

void settings_remove_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id) {
    probe->bpf->bss->request.target = (ScopeTarget){.id = id, .profile = profile, .kind = kind};
    skeleton_request(probe, OPERATION_REMOVE_TARGET);
}

void settings_refresh(Probe *probe) {
    skeleton_publish(probe);
}

void settings_set_sources(Probe *probe, unsigned profile, const uint8_t sources[SOURCES_MAX],
                          const uint8_t partners[SOURCES_MAX]) {
    ProfileConfig *own = &probe->config->profiles[profile];

    for (unsigned column = 0; column < own->columns; column++) {
        own->sources[column] = sources[column];
        own->partners[column] = sources[partners[column]];
    }
}

static RowKey recorded_bits(KeyMask keys) {
    RowKey bits = keys_bits(keys_recorded(keys));

    bits.result |= RESULT_FAILED | RESULT_INTERRUPTED;
    /* A process is recorded by its threads, and goes by the last name of its leader. */
    if (bits.pid != 0) {
        bits.thread = UINT64_MAX;
        bits.tid = UINT32_MAX;
        bits.renames = UINT16_MAX;
    }
    return bits;
}

void settings_start(Probe *probe, unsigned profile, const Recording *recording) {
    ProbeConfig *config = probe->config;
    ProfileConfig *own = &config->profiles[profile];

    own->has_rows = recording->has_rows;
    own->key_mask = recorded_bits(recording->keys);
    profile_mask_set(&config->sampled, profile, recording->measure != MEASURE_ALL);
    profile_mask_set(&config->timer_only, profile, recording->measure == MEASURE_NONE);
    profile_mask_set(&config->budgeted, profile, recording->measure == MEASURE_AUTO);
    profile_mask_set(&config->reads_descriptors, profile, recording->keys & keys_with(KEY_IS_DESCRIPTOR));
    if (recording->measure != MEASURE_NONE)
        sites_enrol(probe, profile, recording->syscalls, (uint16_t)MAX(recording->measure, 1));

    /* In this order, a thread that looks in between will look again. */
    profile_mask_set(&config->active, profile, true);
    __atomic_store_n(&config->serial, own->serial, __ATOMIC_RELEASE);
    skeleton_publish(probe);
    if (recording->measure != MEASURE_NONE)
        probe_flush(probe, profile, true);
}

void settings_stop(Probe *probe, unsigned profile) {
    profile_mask_set(&probe->config->active, profile, false);
    sites_withdraw(probe, profile);
    skeleton_publish(probe);
}

void settings_set_trace(Probe *probe, unsigned profile, SiteKind kind, uint32_t over_columns,
                        const int64_t over[COLUMNS_MAX]) {
    ProfileConfig *own = &probe->config->profiles[profile];

    own->over_columns = over_columns;
    memcpy(own->over, over, sizeof(own->over));
    profile_mask_set(&probe->config->traces_calls, profile, kind == SITE_SYSCALL);
    __atomic_store_n(&own->traced_kinds, kind < SITE_KINDS ? 1U << kind : 0, __ATOMIC_RELEASE);
}

void settings_set_limits(Probe *probe, BudgetLimits limits) {
    limits.round = probe->config->limits.round;
    probe->config->limits = limits;
    __atomic_store_n(&probe->config->limits.round, limits.round + 1, __ATOMIC_RELEASE);
}
