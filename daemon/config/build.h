#pragma once

#include "daemon/config/draft.h"

/* Turns words into values. */

int build_config(const Draft *draft, Config **ret, Error *error);
