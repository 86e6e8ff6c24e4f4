#pragma once

#include "daemon/config/config.h"

/* Reads the file, then PATH.d/NAME.conf in the order of their names, then the "Key=Value" overrides. A NULL
 * path is the default one, which need not exist. Every failure is "bad-config", with the file and line. */
int config_load(const char *path, const StringList *overrides, Config **ret, Error *error);
