#pragma once

#include "daemon/regions/binary.h"

/* Opens a library that is named without a folder, as "libc.so.6" or "libc", from the folders that the
 * dynamic linker searches. */
int library_open(const char *name, Binary **ret, Error *error);
