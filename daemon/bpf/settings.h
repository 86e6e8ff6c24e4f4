#pragma once

/* Telling the probe about a profile, which it knows by the number of its bit. The steps come in this order,
 * and nothing is measured before settings_start(). */

#include "daemon/bpf/probe.h"
#include "lib/report/keys.h"
#include "lib/syscalls/syscall-set.h"

/* Returns a bit that is free. */
unsigned settings_claim(Probe *probe);

typedef struct ScopeSettings {
    uint32_t pid_namespace;
    const IdList *cpus; /* empty is all */
    const StringList *comms;
    bool by_lineage; /* these two need targets */
    bool by_cgroup;
    bool from_exec;
    bool restricted; /* to what the owner could ptrace */
    uint32_t uid;
    uint32_t gid;
} ScopeSettings;

void settings_set_scope(Probe *probe, unsigned profile, const ScopeSettings *scope);
/* These also work on a running profile, whose threads notice at settings_refresh(). */
int settings_add_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id);
void settings_remove_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id);
void settings_refresh(Probe *probe);

/* The source of each column, and the column that it makes a ratio with. */
void settings_set_sources(Probe *probe, unsigned profile, const uint8_t sources[SOURCES_MAX],
                          const uint8_t partners[SOURCES_MAX]);

typedef struct Recording {
    const SyscallSet *syscalls;
    uint32_t measure; /* N, or one of the MEASURE_ values */
    bool has_rows;
    KeyMask keys;
} Recording;

void settings_start(Probe *probe, unsigned profile, const Recording *recording);
void settings_stop(Probe *probe, unsigned profile);

/* Traces one kind of site, or with SITE_KINDS none. With `over_columns`, only what passes `over` in one. */
void settings_set_trace(Probe *probe, unsigned profile, SiteKind kind, uint32_t over_columns,
                        const int64_t over[COLUMNS_MAX]);
/* Starts a round of the sampling policy. */
void settings_set_limits(Probe *probe, BudgetLimits limits);
