#pragma once

/* The measuring half of the daemon: adding, replacing and removing profiles. */

#include "daemon/profile/upkeep.h"

/* Loads and attaches the probe. Fails with "not-permitted", "no-btf" or "probe-failed". */
int profile_set_new(sd_event *loop, NoticeHandler notice, ProfileSet **ret, Error *error);
void profile_set_free(ProfileSet *set);
DEFINE_CLEANUP(ProfileSet, profile_set_free)

/* Makes these the configured profiles. Those that did not change keep their totals; on failure all do.
 * A Profile pointer is good only until the next call that adds or removes profiles: keep names. */
int profile_set_configure(ProfileSet *set, const ProfileSpec *specs, size_t n_specs, double overhead_budget,
                          Error *error);
/* The profile is measuring when this returns. A failure leaves the others untouched. */
int profile_set_add(ProfileSet *set, const ProfileSpec *spec, Profile **ret, Error *error);
void profile_set_remove(ProfileSet *set, Profile *profile);

Profile *profile_set_find(const ProfileSet *set, const char *name);
