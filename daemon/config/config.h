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
    double overhead_budget;
    unsigned connection_timeout; /* seconds */

    ProfileSpec profiles[PROFILES_MAX]; /* "default" is always the first */
    size_t n_profiles;

    char *text; /* all of it, as one file */
} Config;

/* Reads the file, then PATH.d/NAME.conf in the order of their names, then the "Key=Value" overrides. A NULL
 * path is the default one, which need not exist. Every failure is "bad-config", with the file and line. */
int config_load(const char *path, const StringList *overrides, Config **ret, Error *error);
/* The same for one text in memory. It looks up no group. */
int config_parse(const char *text, size_t length, Config **ret, Error *error);

void config_free(Config *config);
DEFINE_CLEANUP(Config, config_free)
