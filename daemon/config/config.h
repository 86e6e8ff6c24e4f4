#pragma once

#include "daemon/config/address.h"
#include "daemon/config/group.h"
#include "daemon/profile/spec.h"

#define GROUP_DEFAULT "pmusys"
#define CONNECTION_TIMEOUT_DEFAULT 60

/* What the files and the command line add up to. */
typedef struct Config {
    char *group_name; /* "" for none */
    gid_t group;
    Address listen;
    StringList allowed_hosts;
    bool stacks_over_tcp;
    double overhead_budget;
    unsigned connection_timeout; /* seconds */
    char *state_directory;       /* NULL for the unit's */
    uint64_t history_size;

    ProfileSpec profiles[PROFILES_MAX]; /* "default" is always the first */
    size_t n_profiles;

    char *text; /* all of it, as one file */
} Config;

static inline void config_done(Config *config) {
    free(config->group_name);
    free(config->state_directory);
    string_list_done(&config->allowed_hosts);
    for (size_t i = 0; i < config->n_profiles; i++)
        profile_spec_done(&config->profiles[i]);
    free(config->text);
}

static inline void config_free(Config *config) {
    config_done(config);
    free(config);
}
DEFINE_CLEANUP(Config, config_free)
