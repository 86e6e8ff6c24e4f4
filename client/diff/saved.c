/* Several reports on a side are merged as if each were one run, so the noise is the spread between them. That
 * takes in what the runs of one report share: a boot, a calibration and the load of the moment. */
#include "client/diff/saved.h"

#include <string.h>

#include "client/diff/mismatch.h"
#include "lib/report/divide.h"
#include "lib/report/read.h"

void saved_side_done(SavedSide *side) {
    pool_done(&side->pool);
    free(side->name);
}

static bool is_same_text(const char *a, const char *b) {
    return strcmp(a ?: "", b ?: "") == 0;
}

static bool has_same_events(const Report *a, const Report *b) {
    bool same = a->n_events == b->n_events;

    for (size_t i = 0; same && i < a->n_events; i++)
        same = strcmp(a->events[i].name, b->events[i].name) == 0;
    return same;
}

/* What keeps two reports from being merged, or NULL. */
static const char *find_obstacle(const Report *a, const Report *b) {
    if (!has_same_events(a, b))
        return "they differ in their events, or in the order of those";
    if (key_list_mask(&a->by) != key_list_mask(&b->by))
        return "they differ in their --by keys";
    if (!is_same_text(a->syscalls, b->syscalls))
        return "they are of different syscalls";
    if (!is_same_text(a->stacks.event, b->stacks.event))
        return "they differ in -g or --stack-event";
    if (report_operations(a) != report_operations(b))
        return "they differ in --per";
    if (a->has_totals != b->has_totals || a->has_scope_totals != b->has_scope_totals ||
        a->has_scope_net != b->has_scope_net)
        return "one is from an earlier pmusys";
    if (a->instance && is_same_text(a->instance, b->instance) && is_same_text(a->start, b->start))
        return "they are the same measurement, which would hide the noise";
    return NULL;
}

static int add_file(Pool *pool, char *const *files, uint64_t per, StringList *warnings, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;
    const char *file = files[pool->count];

    const int r = report_load(file, &report, error);
    if (r < 0)
        return r;
    if (per > 0)
        report_divide(report, (double)per);
    for (size_t i = 0; i < pool->count; i++) {
        const char *obstacle = find_obstacle(pool->reports[i], report);
        if (obstacle)
            return error_set(error, EINVAL, "bad-file", "cannot pool %s and %s: %s", files[i], file,
                             obstacle);
    }
    if (pool->count > 0 && mismatches_find_in_side(pool->reports[0], files[0], report, file, warnings) < 0)
        return error_no_memory(error);
    return pool_add(pool, &report, error);
}

int saved_side_load(SavedSide *side, char *const *files, size_t count, uint64_t per, StringList *warnings,
                    Error *error) {
    Buffer name = {0};
    int r = 0;

    while (r == 0 && side->pool.count < count)
        r = add_file(&side->pool, files, per, warnings, error);
    if (r == 0 && count > 1)
        r = pool_merge(&side->pool, error);
    if (r < 0)
        return r;

    side->report = side->pool.merged ?: side->pool.reports[0];
    buffer_add(&name, files[0]);
    if (count > 1)
        buffer_printf(&name, " and %zu more", count - 1);
    side->name = buffer_take(&name);
    return side->name ? 0 : error_no_memory(error);
}

/* 0 if a report does not name its boot. */
static size_t count_boots(const Pool *pool) {
    size_t count = 0;

    for (size_t i = 0; i < pool->count; i++) {
        size_t first = 0;
        if (!pool->reports[i]->boot)
            return 0;
        while (strcmp(pool->reports[first]->boot, pool->reports[i]->boot) != 0)
            first++;
        count += first == i;
    }
    return count;
}

static bool are_of_other_boots(const Report *a, const Report *b) {
    if (a->boot && b->boot)
        return strcmp(a->boot, b->boot) != 0;
    return a->host.kernel && b->host.kernel && strcmp(a->host.kernel, b->host.kernel) != 0;
}

/* Whether all of one side is from a boot that the other side has no report of. */
static bool rests_on_one_boot(const Pool *own, const Pool *other) {
    bool apart = own->count == 1 || count_boots(own) == 1;

    for (size_t i = 0; apart && i < other->count; i++)
        apart = are_of_other_boots(own->reports[0], other->reports[i]);
    return apart;
}

int saved_sides_describe(const SavedSide sides[static SIDE_COUNT], Comparison *comparison, Error *error) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const SavedSide *own = &sides[side];
        const SavedSide *other = &sides[side == BEFORE ? AFTER : BEFORE];
        if (own->report->per > 0 && !(other->report->per > 0))
            return error_set(error, EINVAL, "bad-file",
                             "%s was saved with --per, and %s was not. Give --per N to divide both by N.",
                             own->name, other->name);

        comparison->names[side] = own->name;
        comparison->reports[side] = own->report;
        comparison->sources[side] = (Source){own->pool.count, count_boots(&own->pool)};
        comparison->design.lacks_boot_noise |= rests_on_one_boot(&own->pool, &other->pool);
    }
    return 0;
}
