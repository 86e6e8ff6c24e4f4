#include "daemon/profile/fold.h"

#include <errno.h>

#include "lib/util/macros.h"

typedef enum Stage {
    STAGE_THREAD = 1 << 0,
    STAGE_PROCESS = 1 << 1,
    STAGE_NAMED = 1 << 2,
    STAGE_OTHER = 1 << 3,
} Stage;

#define STAGES_RECENT (STAGE_THREAD | STAGE_PROCESS)

typedef struct Folding {
    RowSet *rows;
    RowSet *const *copies;
    size_t n_copies;
} Folding;

static Stage stage_of(const RowKey *key) {
    if (key->kind & ROW_OTHER)
        return STAGE_OTHER;
    if (key->thread != 0)
        return STAGE_THREAD;
    return key->pid != 0 || key->process_start != 0 ? STAGE_PROCESS : STAGE_NAMED;
}

bool key_is_folded_process(const RowKey *key) {
    return stage_of(key) == STAGE_PROCESS;
}

static RowKey folded_key(const RowKey *key) {
    const Stage stage = stage_of(key);
    if (stage == STAGE_NAMED)
        return (RowKey){.slot = key->slot, .kind = ROW_OTHER};

    RowKey folded = *key;
    folded.kind = ROW_EXITED;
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

static void fold_row(const Folding *folding, Row *row, uint64_t tag) {
    const RowKey key = folded_key(&row->key);

    for (size_t i = 0; i < folding->n_copies; i++) {
        Row *copy = row_set_find(folding->copies[i], &row->key);
        if (copy)
            row_set_move(folding->copies[i], copy, &key);
    }
    Row *target = row_set_move(folding->rows, row, &key);
    target->tag = MAX(target->tag, tag);
}

static bool may_fold(const Row *row, unsigned stages) {
    return (stage_of(&row->key) & stages) && row->tag != FOLD_NEVER;
}

/* A row with its age, so that choosing among many need not visit them. */
typedef struct Candidate {
    uint64_t tag;
    uint64_t process_start;
    Row *row;
} Candidate;

/* Of rows that are equally old, those of the process that came first. */
static bool is_older(const Candidate *one, const Candidate *other) {
    return one->tag != other->tag ? one->tag < other->tag : one->process_start < other->process_start;
}

/* Brings the `wanted` oldest to the front, by quickselect. Sorting would be a third of a sweep. */
static void select_oldest(Candidate *items, size_t count, size_t wanted) {
    while (wanted > 0 && wanted < count) {
        const Candidate pivot = items[(count - 1) / 2];
        size_t last_old = count - 1;

        for (size_t i = 0;; i++, last_old--) {
            while (is_older(&items[i], &pivot))
                i++;
            while (is_older(&pivot, &items[last_old]))
                last_old--;
            if (i >= last_old)
                break;
            const Candidate young = items[i];
            items[i] = items[last_old];
            items[last_old] = young;
        }
        const size_t old = last_old + 1;
        if (wanted <= old)
            count = old;
        else {
            items += old;
            count -= old;
            wanted -= old;
        }
    }
}

/* Folds the oldest by one step at a time. A process's row takes the place of its only thread's, so one step
 * may free nothing. */
static int fold_excess(const Folding *folding, unsigned stages, size_t limit) {
    while (row_set_count(folding->rows) > limit) {
        AUTO_FREE Candidate *candidates = reallocarray(NULL, row_set_count(folding->rows), sizeof(Candidate));
        size_t count = 0;
        if (!candidates)
            return -ENOMEM;
        FOR_EACH_ROW(row, folding->rows)
            if (may_fold(row, stages))
                candidates[count++] = (Candidate){row->tag, row->key.process_start, row};
        if (count <= limit)
            return 0;

        select_oldest(candidates, count, count - limit);
        for (size_t i = 0; i < count - limit; i++)
            fold_row(folding, candidates[i].row, candidates[i].row->tag);
    }
    return 0;
}

int rows_fold(RowSet *rows, RowSet *const *copies, size_t n_copies, const FoldLimits *limits) {
    const Folding folding = {rows, copies, n_copies};

    FOR_EACH_ROW(row, rows)
        if (may_fold(row, STAGES_RECENT) && row->tag < limits->stale_ns)
            fold_row(&folding, row, limits->now_ns);
    const int r = fold_excess(&folding, STAGES_RECENT, limits->recent);
    return r < 0 ? r : fold_excess(&folding, STAGE_NAMED, limits->named);
}
