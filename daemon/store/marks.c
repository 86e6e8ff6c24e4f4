#include "daemon/store/marks.h"

#include <ctype.h>
#include <string.h>

#include "lib/util/clock.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

/* So that other users cannot leave root without any. */
#define MARKS_KEPT_FOR_ROOT 16

void marks_done(Marks *marks) {
    while (marks->count > 0)
        snapshot_freep(&marks->items[--marks->count].snapshot);
}

/* `count` when there is none. */
static size_t index_of(const Marks *marks, uid_t user, const char *name) {
    size_t i = 0;
    while (i < marks->count && (marks->items[i].user != user || strcmp(marks->items[i].name, name) != 0))
        i++;
    return i;
}

static int check_name(const char *name, Error *error) {
    bool valid = *name != '\0' && strlen(name) <= MARK_NAME_MAX;
    uint64_t ns;

    for (const char *c = name; valid && *c; c++)
        valid = isalnum((unsigned char)*c) || strchr("._-", *c);
    if (!valid)
        return error_set(error, EINVAL, "bad-mark",
                         "'%.100s' cannot name a mark: use up to %d letters, digits, '.', '-' and '_'", name,
                         MARK_NAME_MAX);
    if (parse_duration(name, &ns, NULL) == 0)
        return error_set(error, EINVAL, "bad-mark", "'%s' cannot name a mark: it would be read as a duration",
                         name);
    return 0;
}

int marks_check(const Marks *marks, uid_t user, const char *name, Error *error) {
    const size_t row_limit = user == 0 ? MARK_ROWS_MAX_FOR_ROOT : MARK_ROWS_MAX_PER_USER;
    size_t own = 0;
    size_t rows = 0;

    const int r = check_name(name, error);
    if (r < 0 || index_of(marks, user, name) < marks->count)
        return r;
    for (size_t i = 0; i < marks->count; i++)
        if (marks->items[i].user == user) {
            own++;
            rows += marks->items[i].snapshot ? row_set_count(&marks->items[i].snapshot->rows) : 0;
        }

    if (user != 0 && own >= MARKS_MAX_PER_USER)
        return error_set(
            error, EBUSY, "too-many-marks",
            "you have %d marks in this profile, the most for anyone but root. Delete or move one",
            MARKS_MAX_PER_USER);
    if (marks->count >= (user == 0 ? MARKS_MAX : MARKS_MAX - MARKS_KEPT_FOR_ROOT))
        return error_set(error, EBUSY, "too-many-marks",
                         "this profile has %zu marks, which is the limit. Delete or move one", marks->count);
    if (rows >= row_limit)
        return error_set(error, EBUSY, "too-many-marks",
                         "your marks in this profile hold %zu rows, and the limit is %zu. Delete or move one",
                         rows, row_limit);
    return 0;
}

Mark *marks_set(Marks *marks, uid_t user, const char *name, Snapshot *snapshot) {
    const size_t index = index_of(marks, user, name);
    Mark *mark = &marks->items[index];

    if (index < marks->count)
        snapshot_freep(&mark->snapshot);
    else
        marks->count++;
    *mark = (Mark){.user = user, .snapshot = snapshot};
    mark->time_ms = snapshot ? (int64_t)(snapshot->taken.realtime_ns / NS_PER_MS) : 0;
    snprintf(mark->name, sizeof(mark->name), "%s", name);
    return mark;
}

void marks_restore(Marks *marks, uid_t user, const char *name, int64_t time_ms) {
    if (index_of(marks, user, name) == marks->count && marks_check(marks, user, name, NULL) == 0)
        marks_set(marks, user, name, NULL)->time_ms = time_ms;
}

bool mark_is_stored(const char *name) {
    return !text_after_prefix(name, "interval.");
}

static int no_such_mark(const Marks *marks, uid_t user, uid_t other_user, const char *name, Error *error) {
    Nearest nearest = nearest_start(name);

    for (size_t i = 0; i < marks->count; i++)
        if (marks->items[i].user == user || marks->items[i].user == other_user)
            nearest_offer(&nearest, marks->items[i].name);
    return error_set(error, ENOENT, "no-such-mark", "you have no mark '%.100s'%s. 'pmusys mark' sets one",
                     name, nearest_hint(&nearest));
}

int marks_delete(Marks *marks, uid_t user, const char *name, Error *error) {
    const size_t index = index_of(marks, user, name);
    if (index == marks->count)
        return no_such_mark(marks, user, user, name, error);

    snapshot_freep(&marks->items[index].snapshot);
    marks->items[index] = marks->items[--marks->count];
    return 0;
}

Mark *marks_own(Marks *marks, uid_t user, const char *name) {
    const size_t index = index_of(marks, user, name);
    return index < marks->count ? &marks->items[index] : NULL;
}

int marks_find(const Marks *marks, uid_t user, const char *name, const Mark **ret, Error *error) {
    size_t index = index_of(marks, user, name);
    if (index == marks->count)
        index = index_of(marks, 0, name);
    if (index == marks->count)
        return no_such_mark(marks, user, 0, name, error);
    *ret = &marks->items[index];
    return 0;
}
