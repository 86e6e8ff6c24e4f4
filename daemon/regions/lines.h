#pragma once

#include "daemon/regions/binary.h"
#include "daemon/regions/places.h"

/* Adds the first instruction of each copy of the line. `file` is the end of the source's path. */
int lines_find(const Binary *binary, const char *file, int line, Places *places, Error *error);
