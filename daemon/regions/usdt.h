#pragma once

#include "daemon/regions/binary.h"
#include "daemon/regions/places.h"

/* Adds every place where the program fires the probe. */
int usdt_find(const Binary *binary, const char *provider, const char *probe, Places *places, Error *error);
