#pragma once

#include "daemon/profile/profile.h"

/* The ns that the timer's samples stand for since the profile's start. Unlike the parts of a report's
 * account, they are not scaled, and so never fall. NAN for a part that the timer cannot see. */
void account_sampled(const Profile *profile, double ret[ACCOUNT_PARTS]);
