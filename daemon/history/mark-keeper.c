#include "daemon/history/mark-keeper.h"

#include <utlist.h>

typedef struct MarksTask {
    Task task;
    MarkKeeper *keeper; /* NULL once it is gone */
    char profile[PROFILE_NAME_MAX + 1];
    StoredMarks marks;
} MarksTask;

struct LeftMarks {
    LeftMarks *next;
    char profile[PROFILE_NAME_MAX + 1];
    StoredMarks marks;
    StoredMarks deleted;
    bool have_changed;
};

static void append(StoredMarks *marks, uid_t user, const char *name, int64_t time_ms) {
    if (marks->count == ARRAY_SIZE(marks->items))
        return;
    StoredMark *stored = &marks->items[marks->count++];
    *stored = (StoredMark){.user = user, .time_ms = time_ms};
    memcpy(stored->name, name, strnlen(name, MARK_NAME_MAX));
}

static void append_all(StoredMarks *stored, const Marks *marks) {
    for (const Mark *mark = marks->items; mark < marks->items + marks->count; mark++)
        if (mark_is_stored(mark->name))
            append(stored, mark->user, mark->name, mark->time_ms);
}

static bool contains(const StoredMarks *marks, uid_t user, const char *name) {
    for (const StoredMark *mark = marks->items; mark < marks->items + marks->count; mark++)
        if (mark->user == user && strcmp(mark->name, name) == 0)
            return true;
    return false;
}

static void restore(const MarkKeeper *keeper, const StoredMarks *marks) {
    for (const StoredMark *mark = marks->items; mark < marks->items + marks->count; mark++)
        if (!contains(&keeper->deleted, mark->user, mark->name))
            marks_restore(&keeper->profile->marks, mark->user, mark->name, mark->time_ms);
}

static void read_marks(Task *task, Archive *archive) {
    MarksTask *self = (MarksTask *)task;
    archive_check(archive, archive_read_marks(archive, self->profile, &self->marks));
}

static void finish_loading(Task *task) {
    AUTO_FREE MarksTask *self = (MarksTask *)task;

    if (!self->keeper)
        return;
    restore(self->keeper, &self->marks);
    self->keeper->loading = NULL;
    self->keeper->deleted.count = 0;
}

static void stop_loading(MarkKeeper *keeper) {
    if (keeper->loading)
        TAKE_PTR(keeper->loading)->keeper = NULL;
}

int mark_keeper_load(MarkKeeper *keeper) {
    MarksTask *task = calloc(1, sizeof(MarksTask));
    if (!task)
        return -ENOMEM;

    task->task = (Task){.run = read_marks, .finish = finish_loading};
    task->keeper = keeper;
    memcpy(task->profile, keeper->profile->spec.name, sizeof(task->profile));
    stop_loading(keeper);
    keeper->loading = task;
    worker_submit(keeper->worker, &task->task);
    return 0;
}

void mark_keeper_inherit(MarkKeeper *keeper, const LeftMarks *list) {
    for (const LeftMarks *left = list; left; left = left->next)
        if (strcmp(left->profile, keeper->profile->spec.name) == 0) {
            restore(keeper, &left->marks);
            keeper->deleted = left->deleted;
            keeper->have_changed = left->have_changed;
        }
}

void mark_keeper_note(MarkKeeper *keeper, uid_t user, const char *name) {
    keeper->have_changed = true;
    if (keeper->loading && !marks_own(&keeper->profile->marks, user, name) &&
        !contains(&keeper->deleted, user, name))
        append(&keeper->deleted, user, name, 0);
}

StoredMarks *mark_keeper_take_changes(MarkKeeper *keeper) {
    const unsigned upsets = worker_status(keeper->worker)->upsets;
    if (keeper->loading || (!keeper->have_changed && keeper->upsets == upsets))
        return NULL;

    StoredMarks *copy = calloc(1, sizeof(StoredMarks));
    if (!copy)
        return NULL;
    append_all(copy, &keeper->profile->marks);
    keeper->have_changed = false;
    keeper->upsets = upsets;
    return copy;
}

/* With no memory, the successor gets the marks from the archive a moment later. */
void mark_keeper_end(MarkKeeper *keeper, LeftMarks **list) {
    LeftMarks *left = malloc(sizeof(LeftMarks));

    stop_loading(keeper);
    if (!left)
        return;
    *left = (LeftMarks){.deleted = keeper->deleted, .have_changed = keeper->have_changed};
    memcpy(left->profile, keeper->profile->spec.name, sizeof(left->profile));
    append_all(&left->marks, &keeper->profile->marks);
    LL_PREPEND(*list, left);
}

void left_marks_clear(LeftMarks **list) {
    while (*list) {
        AUTO_FREE LeftMarks *left = *list;
        *list = left->next;
    }
}
