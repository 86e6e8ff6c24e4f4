#pragma once

#include "daemon/regions/binary.h"
#include "lib/util/list.h"

/* Opens the file that these processes have mapped under that path or name, wherever they found it and even if
 * it has since been replaced. Gives NULL if none has. */
int mapped_open(const char *name, const IdList *pids, Binary **ret, Error *error);
