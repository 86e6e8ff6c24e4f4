#pragma once

/* What /v1/status says of the measuring. Both write members into an object that the caller has begun. */

#include "daemon/profile/profile-set.h"

/* "host", "counters", "overhead", "memory" and "warnings". `show_holders` names the profiles that hold each
 * counter. */
void status_write_set(ProfileSet *set, bool show_holders, JsonWriter *writer);
/* `shows_who` gives the PIDs and commands of its scope. */
void status_write_profile(Profile *profile, bool shows_who, JsonWriter *writer);
