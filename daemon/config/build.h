#pragma once

#include "daemon/config/draft.h"

/* Turns words into values. */

int build_config(const Draft *draft, Config **ret, Error *error);
/* Whether the words would do as the key's whole value. */
int build_try_setting(const Setting *setting, const StringList *words, Error *error);
