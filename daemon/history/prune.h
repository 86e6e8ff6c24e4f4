#pragma once

#include "daemon/history/shelves.h"

/* Deletes the steps that are too old or find no room, and all that only they needed. `*ret_start_ms` is the
 * start of the oldest that is left, or 0. */
int history_prune(Database *database, Shelves *shelves, int64_t *ret_start_ms);
