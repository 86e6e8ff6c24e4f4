#pragma once

/* Keeping the rows of exited threads bounded. A thread's row is folded into its process, that into its
 * command name and cgroup, and that into ROW_OTHER. A row's `tag` is the time when it last mattered. */

#include "daemon/profile/row.h"

/* The tag of a row that may still grow, here or under the same key in the kernel. It is never folded. */
#define FOLD_NEVER UINT64_MAX

typedef struct FoldLimits {
    size_t recent;     /* rows of threads and processes */
    size_t named;      /* rows of command names and cgroups */
    uint64_t stale_ns; /* a recent row with an older tag goes down one step, and is tagged `now_ns` */
    uint64_t now_ns;
} FoldLimits;

/* `copies` hold the rows as they were earlier. They are folded alike, so that they can still be subtracted.
 */
int rows_fold(RowSet *rows, RowSet *const *copies, size_t n_copies, const FoldLimits *limits);

bool key_is_folded_process(const RowKey *key);
