/* Rows by the other keys, and filtered rows. The drawn part of each row is scaled as its site's is, so that a
 * breakdown adds up to the exact count, and goes to the row that has just the keys that were asked for. */

#include "daemon/report/steps.h"

#define RANK_LEADER (1U << 17)
/* Long enough for the last of a cgroup's calls to be scraped. */
#define SERIES_LINGER_NS (180 * NS_PER_SECOND)

typedef struct Projection {
    Build *build;
    RowKey bits[SITE_KINDS]; /* of each table's keys */
    RowKey thread_bits;
    double sign;
} Projection;

static RowKey project(const SitePlan *plan, KeyMask keys, const RowKey *bits, const RowKey *from) {
    const bool keeps_site = plan->kind == SITE_REGION || (keys & KEY_BIT(KEY_SYSCALL));
    RowKey key = *from;

    row_key_mask(&key, bits);
    key.site = keeps_site ? from->site : 0;
    /* A table with no keys has just one row. */
    if ((from->flags & ROW_OTHER) && (from->cgroup == 0 || (keys & ~KEYS_OF_FOLDED)))
        return (RowKey){.site = key.site, .flags = keys || keeps_site ? ROW_OTHER : 0};

    /* What was folded further than the key goes by the name that it has left. */
    const bool has_no_pid = from->pid == 0 && from->process_start == 0;
    if (bits->thread || (bits->pid && has_no_pid))
        key.flags = from->flags;
    if (bits->pid && has_no_pid)
        memcpy(key.comm, from->comm, COMM_SIZE);
    /* An operation's number means nothing without its call. */
    if (bits->op && plan->has_op) {
        key.site = from->site;
        key.flags |= ROW_HAS_OP;
    }
    return key;
}

static int add_to_table(const Projection *projection, Table *table, const RowKey *bits, const Row *from,
                        Scale scale, Ids ids) {
    const Build *build = projection->build;
    const SitePlan *plan = &build->plans[from->key.site];
    RowKey key = project(plan, table->keys, bits, &from->key);
    if (key.cgroup != 0 && !(table->keys & KEY_BIT(KEY_CGROUP)))
        key.cgroup = filter_container(&build->filter, &key);
    TableRow *row = table_row(table, &key);
    if (!row)
        return -ENOMEM;

    row_add(row->sums, from, table->sums.columns, scale);
    row->estimated |= plan->is_sampled;
    row->has_bytes |= plan->returns_bytes;

    const bool by_leader = !bits->thread || from->key.thread == 0;
    const bool is_leader = from->key.thread != 0 ? from->key.tid == from->key.pid : from->key.renames != 0;
    const uint32_t rank = (by_leader && is_leader ? RANK_LEADER : 0) + from->key.renames + 1;
    if (rank > row->comm_rank) {
        row->comm_rank = rank;
        row->tid = ids.tid;
        row->pid = ids.pid;
        memcpy(row->comm, from->key.comm, COMM_SIZE);
    }

    const bool is_other = key.flags & ROW_OTHER || (from->key.flags & ROW_OTHER && from->count.errors > 0);
    row->lacks_errnos |= is_other || !(build->profile->keys & KEY_BIT(KEY_RESULT));
    const double errors =
        from->count.errors + (scale.factors ? from->drawn.errors * (scale.factors->calls - 1) : 0);
    return !row->lacks_errnos && from->count.errors > 0
               ? table_row_add_errno(row, from->key.result & RESULT_ERRNO, errors * scale.sign)
               : 0;
}

static int add_scaled(const Projection *projection, const Row *row, Scale scale) {
    Build *build = projection->build;
    const SitePlan *plan = &build->plans[row->key.site];
    const bool has_threads = plan->kind == SITE_TIMESLICE && build->query->thread_totals;
    if (!plan->wanted || (!plan->by_key && !has_threads))
        return 0;

    if (build->filters && !filter_passes(&build->filter, &row->key))
        return 0;
    const Ids ids = filter_ids(&build->filter, &row->key);
    const int r = has_threads
                      ? add_to_table(projection, &build->threads, &projection->thread_bits, row, scale, ids)
                      : 0;
    return r == 0 && plan->by_key ? add_to_table(projection, &build->tables[plan->kind],
                                                 &projection->bits[plan->kind], row, scale, ids)
                                  : r;
}

static int add_row(const Projection *projection, const Row *row) {
    return add_scaled(
        projection, row,
        (Scale){.sign = projection->sign, .factors = projection->build->plans[row->key.site].factors});
}

static int add_present_row(void *userdata, const Row *row) {
    const Projection *projection = userdata;
    const Build *build = projection->build;

    if (build->query->as_series) {
        const CgroupName name = cgroups_name(build->profile->engine->cgroups, row->key.cgroup);
        if (row->key.cgroup == 0 || name.settled_ns > build->filter.names_ns ||
            (name.gone_ns != 0 && name.gone_ns + SERIES_LINGER_NS < build->range.to.monotonic_ns))
            return 0;
    }
    return add_row(projection, row);
}

static int add_rows(const Projection *projection, const RowSet *rows) {
    FOR_EACH_ROW(row, rows) {
        job_yield();
        if (add_row(projection, row) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The calls of a site that no row by key can hold: they were not measured to their end, or no drawn call
 * stands for them. A series leaves out those that may yet get a row. */
static int add_remainder(const Projection *projection, const Row *site) {
    const bool as_series = projection->build->query->as_series;
    Row rest;

    const bool has_cost = time_range_unclaimed(&projection->build->range, site, &rest);
    const double unclaimed = rest.sum.weight;
    if (!has_cost || as_series)
        rest = (Row){0};
    rest.key = (RowKey){.site = site->key.site, .flags = ROW_OTHER};
    rest.count = site->count;
    rest.count.in_flight = MAX(rest.count.in_flight, 0);
    if (site->sum.weight > 0 || as_series) {
        rest.count.calls = rest.count.lost + (as_series ? 0 : rest.count.in_flight + unclaimed);
        rest.count.errors = 0;
        rest.count.interrupted = 0;
    }
    return add_scaled(projection, &rest, SCALE_PLUS);
}

static int add_all(Projection *projection) {
    const TimeRange *range = &projection->build->range;

    projection->sign = 1;
    int r = range->until ? add_rows(projection, &range->until->rows)
                         : breakdown_visit(&range->profile->breakdown, add_present_row, projection);
    FOR_EACH_ROW(row, &range->sites)
        if (r == 0)
            r = row->key.flags & ROW_OTHER ? add_row(projection, row) : add_remainder(projection, row);
    projection->sign = -1;
    return r == 0 && range->since ? add_rows(projection, &range->since->rows) : r;
}

int build_by_key(Build *build, Error *error) {
    Projection projection = {.build = build, .thread_bits = keys_bits(build->threads.keys)};
    bool is_needed = build->query->thread_totals;

    for (SiteKind kind = 0; kind < SITE_KINDS; kind++)
        projection.bits[kind] = keys_bits(build->tables[kind].keys);
    for (unsigned site = 0; site < SITES; site++)
        is_needed |= build->plans[site].wanted && build->plans[site].by_key;

    const int r = is_needed ? add_all(&projection) : 0;
    return r < 0 ? error_set(error, -r, "no-memory", "cannot read the profile's rows: %s", strerror(-r)) : 0;
}
