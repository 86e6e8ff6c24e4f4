#include "daemon/report/time-range.h"

#include "daemon/report/estimate.h"
#include "lib/util/parse.h"

/* One from before the profile's start is for history to answer. */
static int find_mark(const Profile *profile, uid_t user, const char *name, const Snapshot **ret,
                     Error *error) {
    const Mark *mark = NULL;

    const int r = marks_find(&profile->marks, user, name, &mark, error);
    *ret = r == 0 ? mark->snapshot : NULL;
    return r == 0 && !*ret ? error_set(error, ENOENT, "no-such-mark", "the mark '%s' has just gone", name)
                           : r;
}

static int find_since(TimeRange *range, const ReportQuery *query, Error *error) {
    const Profile *profile = range->profile;

    if (parse_duration(query->since, &range->wanted_ns, NULL) < 0)
        return find_mark(profile, query->viewer.uid, query->since, &range->since, error);
    const uint64_t age = range->to.monotonic_ns - profile->start.monotonic_ns;
    range->wanted_ns = MIN(range->wanted_ns, age);
    range->since = range->wanted_ns == age
                       ? NULL
                       : recent_find(&profile->recent, range->to.monotonic_ns - range->wanted_ns,
                                     profile->start.monotonic_ns);
    return 0;
}

int time_range_init(TimeRange *range, Profile *profile, const ReportQuery *query, Error *error) {
    *range = (TimeRange){.profile = profile,
                         .since = query->from,
                         .until = query->to,
                         .sites.columns = profile->columns.count};

    int r = query->until ? find_mark(profile, query->viewer.uid, query->until, &range->until, error) : 0;
    if (r < 0)
        return r;
    if (!range->until && profile_update(profile) < 0)
        return error_no_memory(error);
    range->to = range->until ? range->until->taken : moment_now();
    range->lost = range->until ? range->until->lost : profile_losses(profile);

    r = query->since ? find_since(range, query, error) : 0;
    if (r < 0)
        return r;
    range->from = range->since ? range->since->taken : profile->start;
    if (range->from.monotonic_ns > range->to.monotonic_ns)
        return error_set(error, EINVAL, "bad-parameter", "since=%.100s is later than until=%.100s",
                         query->since, query->until);

    if (row_set_add_all(&range->sites, range->until ? &range->until->sites : &profile->totals.rows,
                        SCALE_PLUS) < 0 ||
        (range->since && row_set_add_all(&range->sites, &range->since->sites, SCALE_MINUS) < 0))
        return error_no_memory(error);
    return 0;
}

void time_range_done(TimeRange *range) {
    row_set_done(&range->sites);
}

bool time_range_unclaimed(const TimeRange *range, const Row *site, Row *ret) {
    return row_unclaimed(site, row_set_find(&range->profile->totals.rows, &site->key), range->sites.columns,
                         ret);
}

bool time_range_histogram(const TimeRange *range, unsigned site, unsigned column,
                          double ret[HISTOGRAM_BUCKETS]) {
    if ((range->since && !range->since->is_whole && column < range->sites.columns) ||
        !stats_map_histogram(range->profile->stats, site, column, ret))
        return false;

    if (range->until)
        memset(ret, 0, HISTOGRAM_BUCKETS * sizeof(double));
    if (range->until)
        snapshot_add_histogram(range->until, site, column, 1, ret);
    if (range->since)
        snapshot_add_histogram(range->since, site, column, -1, ret);
    return true;
}

StackAmount time_range_stack(const TimeRange *range, const StackEntry *entry) {
    if (range->since && entry->used <= range->since->stacks.clock)
        return (StackAmount){0};
    const StackAmount to = range->until ? stack_snapshot_find(&range->until->stacks, entry) : entry->amount;
    const StackAmount from =
        range->since ? stack_snapshot_find(&range->since->stacks, entry) : (StackAmount){0};
    return (StackAmount){to.weight - from.weight, to.samples - from.samples};
}
