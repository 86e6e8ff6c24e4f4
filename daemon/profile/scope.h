#pragma once

/* Whom a profile measures: its spec's scope, checked and handed to the probe. */

#include "daemon/profile/engine.h"
#include "daemon/profile/spec.h"

typedef struct Scope {
    Engine *engine;
    const ProfileSpec *spec;
    uint32_t pid_namespace; /* as the probe names it */
    StringList cgroups;
    size_t n_described;                       /* the cgroups after these go by their containers' names */
    uint64_t cgroup_ids[PROFILE_CGROUPS_MAX]; /* 0 while there is no such cgroup */
} Scope;

/* Fails for a process or a cgroup that does not exist, except that a configured profile waits for its
 * cgroups. The spec must outlive the scope. After a failure it still needs scope_done(). */
int scope_init(Scope *scope, Engine *engine, const ProfileSpec *spec, Error *error);
void scope_done(Scope *scope);

/* Writes it into the probe's configuration, short of making the profile active. The serial is set. */
int scope_install(const Scope *scope, unsigned profile, Error *error);
void scope_remove(const Scope *scope, unsigned profile);
/* Follows cgroups that are deleted, or made anew under the same path, as when a service restarts. */
void scope_follow_cgroups(Scope *scope, unsigned profile);

/* Whether it names anyone. */
bool scope_is_targeted(const Scope *scope);
/* `shows_who` is false for a reader who may not know PIDs and names, or knows other PIDs. */
void scope_describe(const Scope *scope, bool shows_who, Buffer *buffer);
void scope_add_warnings(const Scope *scope, Report *report);
