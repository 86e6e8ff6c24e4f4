#pragma once

/* A sweep takes out of the kernel's table the rows that nothing adds to any more, and folds the old ones. */

#include "daemon/store/breakdown.h"
#include "daemon/store/marks.h"

/* For a new table. */
void sweep_start(Breakdown *breakdown);
/* Does nothing unless the table is filling, or the last sweep was long ago. */
int sweep_if_needed(Breakdown *breakdown, const Marks *marks);
