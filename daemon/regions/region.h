#pragma once

#include "daemon/regions/syntax.h"
#include "lib/util/list.h"

/* Parses "NAME=BINARY:FUNCTION" and the other forms, and finds the code. A file that the processes have
 * mapped comes before any other. Fails with "bad-region". */
int region_resolve(const char *text, const IdList *pids, Region *ret, Error *error);
/* Only for one that was resolved. */
void region_done(Region *region);
/* A bit for each TrapKind that it needs calibrated. */
unsigned region_traps(const Region *region);
