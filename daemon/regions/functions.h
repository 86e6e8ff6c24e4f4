#pragma once

#include "daemon/regions/binary.h"
#include "daemon/regions/places.h"

/* Adds the begins and ends of all functions of that name. */
int functions_find(const Binary *binary, const char *name, Region *region, Error *error);
