#include "daemon/store/fold.h"

#include <errno.h>

#include "lib/util/macros.h"

#define STAGES_RECENT (STAGE_THREAD | STAGE_PROCESS)

typedef struct Folding {
    RowSet *rows;
    RowSet *const *copies;
    size_t n_copies;
    RowSet *callers;
} Folding;

FoldStage fold_stage(const RowKey *key) {
    if (key->flags & ROW_OTHER)
        return key->cgroup != 0 ? STAGE_CGROUP : STAGE_OTHER;
    if (key->thread != 0)
        return STAGE_THREAD;
    return key->pid != 0 || key->process_start != 0 ? STAGE_PROCESS : STAGE_NAMED;
}

static RowKey folded_key(const RowKey *key) {
    const FoldStage stage = fold_stage(key);
    if (stage == STAGE_CGROUP || (stage == STAGE_NAMED && key->cgroup == 0))
        return (RowKey){.site = key->site, .flags = ROW_OTHER};
    if (stage == STAGE_NAMED)
        return (RowKey){.site = key->site, .inside = key->inside, .cgroup = key->cgroup, .flags = ROW_OTHER};

    RowKey folded = *key;
    folded.flags = ROW_EXITED;
    folded.thread = 0;
    folded.tid = 0;
    /* A process goes by its leader's last name. */
    if (key->tid != key->pid)
        folded.renames = 0;
    if (stage == STAGE_PROCESS) {
        folded.pid = 0;
        folded.process_start = 0;
        folded.renames = 0;
    }
    return folded;
}

RowKey fold_caller_key(const RowKey *key) {
    RowKey caller = {
        .site = key->site, .cgroup = key->cgroup, .result = key->result, .flags = key->flags & ROW_OTHER};

    memcpy(caller.comm, key->comm, COMM_SIZE);
    return caller;
}

/* All of the row moves, so what it has gained since the last step still shows under its old key. */
static int move_caller(RowSet *callers, const Row *row, const RowKey *folded) {
    const RowKey from = fold_caller_key(&row->key);
    const RowKey to = fold_caller_key(folded);

    if (!callers || memcmp(&from, &to, sizeof(RowKey)) == 0)
        return 0;
    if (!row_set_ensure(callers, &from) || !row_set_add(callers, &to, row, SCALE_PLUS))
        return -ENOMEM;
    row_set_add(callers, &from, row, SCALE_MINUS);
    return 0;
}

static int fold_row(const Folding *folding, Row *row, uint64_t tag) {
    const RowKey key = folded_key(&row->key);

    /* Room first, so that it is folded everywhere or nowhere. */
    Row *target = row_set_ensure(folding->rows, &key);
    for (size_t i = 0; target && i < folding->n_copies; i++)
        if (row_set_find(folding->copies[i], &row->key) && !row_set_ensure(folding->copies[i], &key))
            target = NULL;
    if (!target || move_caller(folding->callers, row, &key) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < folding->n_copies; i++) {
        Row *copy = row_set_find(folding->copies[i], &row->key);
        if (copy && row_set_add(folding->copies[i], &key, copy, SCALE_PLUS))
            row_set_remove(folding->copies[i], copy);
    }
    row_add(target, row, folding->rows->columns, SCALE_PLUS);
    target->tag = MAX(target->tag, tag);
    row_set_remove(folding->rows, row);
    return 0;
}

static bool may_fold(const Row *row, unsigned stages) {
    return (fold_stage(&row->key) & stages) && row->tag != FOLD_NEVER;
}

/* Of rows that are equally old, those of the process that came first. */
static int compare_ages(const void *a, const void *b) {
    const Row *one = *(Row *const *)a;
    const Row *other = *(Row *const *)b;
    return one->tag != other->tag ? ORDER(one->tag, other->tag)
                                  : ORDER(one->key.process_start, other->key.process_start);
}

/* Folds the oldest by one stage at a time. A process's row takes the place of its only thread's, so one stage
 * may free nothing. */
static int fold_excess(const Folding *folding, unsigned stages, size_t limit) {
    int r = 0;

    while (r == 0 && row_set_count(folding->rows) > limit) {
        AUTO_FREE Row **candidates = reallocarray(NULL, row_set_count(folding->rows), sizeof(Row *));
        size_t count = 0;
        if (!candidates)
            return -ENOMEM;
        FOR_EACH_ROW(row, folding->rows)
            if (may_fold(row, stages))
                candidates[count++] = row;
        if (count <= limit)
            return 0;

        qsort(candidates, count, sizeof(Row *), compare_ages);
        for (size_t i = 0; r == 0 && i < count - limit; i++)
            r = fold_row(folding, candidates[i], candidates[i]->tag);
    }
    return r;
}

int rows_fold(RowSet *rows, RowSet *const *copies, size_t n_copies, RowSet *callers,
              const FoldLimits *limits) {
    const Folding folding = {rows, copies, n_copies, callers};
    int r = 0;

    FOR_EACH_ROW(row, rows)
        if (r == 0 && may_fold(row, STAGES_RECENT) && row->tag < limits->stale_ns)
            r = fold_row(&folding, row, limits->now_ns);
    if (r == 0)
        r = fold_excess(&folding, STAGES_RECENT, limits->recent);
    if (r == 0)
        r = fold_excess(&folding, STAGE_NAMED, limits->named);
    return r < 0 ? r : fold_excess(&folding, STAGE_CGROUP, limits->cgroups);
}
