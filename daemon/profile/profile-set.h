#pragma once

#include <systemd/sd-event.h>

#include "daemon/profile/spec.h"
#include "lib/util/json-writer.h"

/* The measuring half of the daemon: the probe, its counters, and the profiles that they serve. */
typedef struct ProfileSet ProfileSet;
typedef struct Profile Profile;

/* Is told what happens in the background and an operator should know, at a syslog(3) priority. */
typedef void (*NoticeHandler)(int priority, const char *message);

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

size_t profile_set_count(const ProfileSet *set);
Profile *profile_set_at(const ProfileSet *set, size_t index);
Profile *profile_set_find(const ProfileSet *set, const char *name);
const ProfileSpec *profile_spec(const Profile *profile);

/* Write members into an object that the caller has begun: "host", "counters", "overhead", "memory" and
 * "warnings" for the set, and all that is said of one profile. `show_holders` names the profiles that
 * hold each counter, and `shows_who` the PIDs and commands of a scope. */
void profile_set_write_status(ProfileSet *set, bool show_holders, JsonWriter *writer);
void profile_write_status(Profile *profile, bool shows_who, JsonWriter *writer);

#define MARK_NAME_MAX 63
#define MARKS_MAX 64         /* a profile */
#define MARKS_MAX_PER_USER 8 /* a profile, for each user but root */

/* Marks belong to a user. Setting one again moves it. A report finds its reader's marks, then root's. */
int profile_set_mark(Profile *profile, uid_t user, const char *name, Error *error);
int profile_delete_mark(Profile *profile, uid_t user, const char *name, Error *error);
