#pragma once

/* Keeping the daemon's rows bounded. As a row ages it is folded into one of the next stage, which has fewer
 * keys. A row's `tag` is the time when it last mattered. */

#include "daemon/store/row.h"

/* The tag of a live thread's row. */
#define FOLD_NEVER UINT64_MAX

typedef enum FoldStage {
    STAGE_THREAD = 1 << 0,
    STAGE_PROCESS = 1 << 1,
    STAGE_NAMED = 1 << 2,  /* no PID, but all other keys */
    STAGE_CGROUP = 1 << 3, /* ROW_OTHER with a cgroup, so that the cgroup's metrics lose nothing */
    STAGE_OTHER = 1 << 4,
} FoldStage;

FoldStage fold_stage(const RowKey *key);

typedef struct FoldLimits {
    size_t recent; /* rows of threads and processes */
    size_t named;
    size_t cgroups;
    uint64_t stale_ns; /* a recent row with an older tag goes down one stage, and is tagged `now_ns` */
    uint64_t now_ns;
} FoldLimits;

/* All that history keeps of a key. */
RowKey fold_caller_key(const RowKey *key);

/* `copies` hold the rows as they were earlier, and `callers`, unless it is NULL, their sums by that key. They
 * are folded alike, so that they can still be subtracted. */
int rows_fold(RowSet *rows, RowSet *const *copies, size_t n_copies, RowSet *callers,
              const FoldLimits *limits);
