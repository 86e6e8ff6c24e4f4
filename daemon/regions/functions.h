#pragma once

#include "daemon/regions/binary.h"
#include "daemon/regions/places.h"

/* Adds the entry of every function of that name: overloads, instances and the compiler's copies. */
int functions_find(const Binary *binary, const char *name, Places *places, bool *ret_may_throw, Error *error);
