#include "daemon/profile/span.h"

#include "lib/util/parse.h"

static int find_since(Span *span, const ReportQuery *query, Error *error) {
    const Profile *profile = span->profile;

    if (parse_duration(query->since, &span->wanted_ns, NULL) < 0)
        return marks_find(&profile->marks, query->viewer.uid, query->since, &span->since, error);
    const uint64_t age = span->to.monotonic_ns - profile->start.monotonic_ns;
    span->wanted_ns = MIN(span->wanted_ns, age);
    span->since =
        history_find(&profile->history, span->to.monotonic_ns - span->wanted_ns, profile->start.monotonic_ns);
    return 0;
}

int span_init(Span *span, Profile *profile, const ReportQuery *query, Error *error) {
    *span = (Span){.profile = profile, .slots.columns = profile->columns.count};

    int r =
        query->until ? marks_find(&profile->marks, query->viewer.uid, query->until, &span->until, error) : 0;
    if (r < 0)
        return r;
    if (!span->until && profile_update(profile) < 0)
        return error_no_memory(error);
    span->to = span->until ? span->until->taken : moment_now();
    span->lost = span->until ? span->until->lost : profile_lost(profile);

    r = query->since ? find_since(span, query, error) : 0;
    if (r < 0)
        return r;
    span->from = span->since ? span->since->taken : profile->start;
    if (span->from.monotonic_ns > span->to.monotonic_ns)
        return error_set(error, EINVAL, "bad-parameter", "since=%.100s is later than until=%.100s",
                         query->since, query->until);

    if (row_set_add_all(&span->slots, span->until ? &span->until->slots : &profile->ledger.rows, SCALE_PLUS) <
            0 ||
        (span->since && row_set_add_all(&span->slots, &span->since->slots, SCALE_MINUS) < 0))
        return error_no_memory(error);
    if (span->since) {
        span->lost.unpaired -= span->since->lost.unpaired;
        span->lost.table_full -= span->since->lost.table_full;
        span->lost.probe_misses -= span->since->lost.probe_misses;
    }
    return 0;
}

void span_done(Span *span) {
    row_set_done(&span->slots);
}

bool span_histogram(const Span *span, unsigned slot, unsigned column, double ret[HISTOGRAM_BUCKETS]) {
    const __u64 *live = arena_histogram(span->profile->arena, slot, column);
    if (!live || (span->since && !span->since->is_whole && column < span->slots.columns))
        return false;

    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        ret[i] = span->until ? 0 : (double)live[i];
    if (span->until)
        snapshot_add_histogram(span->until, slot, column, 1, ret);
    if (span->since)
        snapshot_add_histogram(span->since, slot, column, -1, ret);
    return true;
}
