/* From the tables' sums to the rows of the report. */

#include <math.h>

#include "daemon/bpf/sites.h"
#include "daemon/report/estimate.h"
#include "daemon/report/steps.h"
#include "lib/report/sort.h"
#include "lib/syscalls/errno-name.h"

static KeyValue id_value(uint32_t id) {
    return (KeyValue){NULL, id != 0 ? id : NAN};
}

/* A table by container, and not by cgroup too, has the container's identity in the cgroup's place. */
static const char *container_of(const Build *build, const Table *table, const RowKey *bits) {
    return cgroups_container_name(build->profile->engine->cgroups,
                                  table->keys & KEY_BIT(KEY_CGROUP) ? filter_container(&build->filter, bits)
                                                                    : bits->cgroup);
}

static KeyValue key_value(const Build *build, const Table *table, Key key, const TableRow *from,
                          const char *syscall, KeyText *storage) {
    const RowKey *bits = &from->sums->key;

    if (bits->flags & ROW_OTHER)
        return (KeyValue){key_is_number(key) ? NULL : REPORT_OTHER, NAN};
    if ((key_table[key].traits & KEY_IS_OPERATION) && !(bits->flags & ROW_HAS_OP))
        return (KeyValue){NULL, NAN};
    if (key_table[key].format)
        return key_table[key].format(bits, syscall, storage);
    if (key == KEY_CONTAINER)
        return (KeyValue){container_of(build, table, bits), NAN};
    if (key_is_number(key))
        return id_value(key == KEY_THREAD ? from->tid : from->pid);
    return (KeyValue){
        key == KEY_COMM ? from->comm : cgroups_name(build->profile->engine->cgroups, bits->cgroup).path, NAN};
}

static void set_keys(const Build *build, const Table *table, const TableRow *from, ReportRow *row) {
    const Probe *probe = build->profile->engine->probe;
    const RowKey *bits = &from->sums->key;
    SiteDescriptor site = site_describe(probe, bits->site);
    Report *report = build->report;
    KeyText storage;

    row->has_keys = keys_shown(table->keys);
    row->exited = bits->flags & ROW_EXITED;
    row->other = bits->flags & ROW_OTHER;
    if (site.kind == SITE_REGION) {
        row->region = report_keep(report, site.name);
        if (bits->inside != 0)
            site = site_describe(probe, bits->inside - 1);
        else
            row->has_keys &= ~KEY_BIT(KEY_SYSCALL);
    }
    FOR_EACH_KEY(key, row->has_keys) {
        row->keys[key] = key == KEY_SYSCALL ? (KeyValue){site.name, NAN}
                                            : key_value(build, table, key, from, site.name, &storage);
        row->keys[key].text = report_keep(report, row->keys[key].text);
    }
    row->abi = row_syscall(row) ? abi_name(site.abi) : NULL;
}

static void set_errnos(Report *report, const TableRow *from, ReportRow *row) {
    ErrnoLabel label;

    row->has_errnos = !from->lacks_errnos;
    row->errnos = report_allocate(report, from->n_errnos, sizeof(ReportErrno));
    for (size_t i = 0; row->has_errnos && row->errnos && i < from->n_errnos; i++) {
        const ErrnoCount *one = &from->errnos[i];
        if (round(one->calls) > 0)
            row->errnos[row->n_errnos++] = (ReportErrno){
                one->number != 0 ? report_keep(report, errno_label(one->number, &label)) : REPORT_OTHER,
                round(one->calls)};
    }
    row_sort_errnos(row);
}

static double whole(double count) {
    return round(MAX(count, 0));
}

static void set_counts(const Build *build, const TableRow *from, ReportRow *row) {
    const Ratios *ratios = &build->profile->columns.ratios;
    const Row *sums = from->sums;
    /* What is known only from measured calls is not 0 for want of any. */
    const double known = sums->measured > 0 || row_finished(sums) <= 0 ? 1 : NAN;

    row->calls = whole(sums->count.calls);
    row->errors = whole(sums->count.errors);
    row->denied = whole(sums->count.denied);
    row->interrupted = whole(sums->count.interrupted);
    row->measured = whole(sums->measured);
    row->in_flight = whole(sums->count.in_flight);
    row->lost = whole(sums->count.lost);
    row->switches = whole(sums->sum.switches) * known;
    row->has_bytes = from->has_bytes;
    row->bytes = from->has_bytes ? whole(sums->sum.bytes) * known : NAN;
    row->estimated = from->estimated;
    for (const Ratio *ratio = ratios->items; ratio < ratios->items + ratios->count; ratio++)
        row->ratios[report_ratio(build->report, ratio->name)] =
            row_ratio(sums, ratio->numerator, ratio->denominator);
}

static void set_distribution(const Build *build, unsigned site, unsigned column, ReportValue *value) {
    const Moments moments = stats_map_moments(build->profile->stats, site, column);
    double weights[HISTOGRAM_BUCKETS];
    size_t used = 0;

    if (moments.max == 0)
        return;
    const double max = (double)(moments.max - 1);
    const double min = moments.min != 0 ? (double)~moments.min : 0;
    if (!build->range.since && !build->range.until)
        value->max = max;
    if (!time_range_histogram(&build->range, site, column, weights))
        return;
    value->p50 = round(histogram_quantile(weights, 0.5, min, max));
    value->p99 = round(histogram_quantile(weights, 0.99, min, max));
    if (!build->query->histograms)
        return;

    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        weights[i] = round(weights[i] * build->plans[site].histogram_factor);
        used += weights[i] > 0;
    }
    value->buckets = report_allocate(build->report, used, sizeof(ReportBucket));
    for (unsigned i = 0; value->buckets && i < HISTOGRAM_BUCKETS; i++)
        if (weights[i] > 0)
            value->buckets[value->n_buckets++] = (ReportBucket){
                bucket_low(i), i + 1 < HISTOGRAM_BUCKETS ? bucket_low(i + 1) : 0x1p63, weights[i]};
}

/* The traps of regions vary by about this share of their cost. */
#define TRAP_ERROR 0.3

static double bias_error(const Build *build, const ReportEvent *event, Value value, const Row *sums) {
    const double subtracted = (value.raw_total - value.total) / sums->sum.weight;
    const double of_traps =
        build->profile->n_regions > 0 && event->bias_cold > event->bias ? subtracted * TRAP_ERROR : 0;
    return fmax(fmax(event->bias_cold - event->bias, of_traps), 0);
}

/* Absent where the event has no column, and never a 0 for one that is not being counted. A timeslice ends
 * when its thread leaves the CPU, so it has no wall time. */
static void set_value(const Build *build, SiteKind kind, const TableRow *from, size_t index,
                      ReportValue *ret) {
    const ReportEvent *event = &build->report->events[index];
    const int column = columns_of_event(&build->profile->columns, index);
    if (column == COLUMN_NONE || columns_is_unproven(&build->profile->columns, index) ||
        (kind == SITE_TIMESLICE && time_is_off_cpu(event->name)))
        return;
    const Value value = row_value(from->sums, (unsigned)column);
    if (!value.present || (isnan(value.mean) && !event->counted))
        return;

    ret->present = true;
    ret->total = round(value.total);
    ret->raw_total = round(value.raw_total);
    if (!profile_counts_calls(build->profile)) {
        ret->total_error =
            round(timer_error(&from->sums->columns[column], sampling_period_ns(&build->profile->sampling)));
        return;
    }
    ret->mean = value.mean;
    ret->coverage = value.coverage;
    ret->near_bias = kind != SITE_TIMESLICE && column_is_read(column) &&
                     value.mean < bias_error(build, event, value, from->sums);
    ret->per_byte = from->has_bytes && from->sums->sum.bytes >= 1 ? value.total / from->sums->sum.bytes : NAN;
    if (!from->is_whole_site || kind == SITE_TIMESLICE || !column_is_read(column) ||
        from->sums->columns[column].weight <= 0)
        return;
    const Row *timeslices = row_set_find(&build->range.sites, &(RowKey){.site = site_of_timeslices()});
    ret->sampling_error =
        row_sampling_error(row_set_find(&build->range.sites, &from->sums->key), (unsigned)column,
                           timeslices ? timeslices->count.runtime : INFINITY);
    ret->total_error = round(ret->sampling_error * row_finished(from->sums));
    set_distribution(build, from->sums->key.site, (unsigned)column, ret);
}

static bool make_row(const Build *build, SiteKind kind, const TableRow *from, ReportRow *row) {
    if (!report_init_row(build->report, row))
        return false;
    set_counts(build, from, row);
    set_errnos(build->report, from, row);
    if (!profile_counts_calls(build->profile))
        row_forget_counts(row);
    for (size_t event = 0; event < build->report->n_events; event++)
        set_value(build, kind, from, event, &row->values[event]);
    return true;
}

/* For the rows that a poller subtracts, and that metrics are made of. */
static void hold_totals(const Build *build, RowKey key, ReportRow *row) {
    if (build->range.since || build->range.until || build->filters ||
        (!build->query->as_series &&
         (build->tables[SITE_SYSCALL].keys & ~KEY_BIT(KEY_CGROUP)) != KEY_BIT(KEY_SYSCALL)))
        return;
    key.flags |= build->query->as_series ? ROW_SERIES : 0;
    Level *level = high_water_at(&build->profile->high_water, &key, build->range.to.monotonic_ns);
    build->report->out_of_memory |= !level;
    if (!level)
        return;

    row->calls = level_raise(&level->calls, row->calls);
    row->errors = level_raise(&level->errors, row->errors);
    for (size_t event = 0; event < build->report->n_events; event++) {
        const int column = columns_of_event(&build->profile->columns, event);
        ReportValue *value = &row->values[event];
        if (value->present) {
            value->total = level_raise(&level->totals[column], value->total);
            value->raw_total = level_raise(&level->raw_totals[column], value->raw_total);
        }
    }
}

/* A row in which nothing happened is left out, unless the reader named it. */
static bool is_shown(const TableRow *row) {
    const Row *sums = row->sums;
    return row->is_named || sums->measured > 0 || round(sums->count.calls) > 0 || sums->count.denied > 0 ||
           sums->count.errors >= 1;
}

static RowList make_rows(Build *build, SiteKind kind, const Table *table, bool present) {
    RowList list = {report_allocate(build->report, table->count, sizeof(ReportRow)), 0, present};

    for (const TableRow *from = table->rows; list.items && from < table->rows + table->count; from++) {
        ReportRow *row = &list.items[list.count];
        job_yield();
        if (!is_shown(from) || !make_row(build, kind, from, row))
            continue;
        set_keys(build, table, from, row);
        if (kind == SITE_SYSCALL)
            hold_totals(build, from->sums->key, row);
        list.count++;
        if (kind == SITE_SYSCALL && table->keys == KEY_BIT(KEY_SYSCALL) && !row->other)
            build->plans[from->sums->key.site].row = (uint32_t)list.count;
    }
    return list;
}

static TableRow sum_table(const Table *table, Row *storage) {
    TableRow sum = {.sums = storage, .lacks_errnos = true};

    for (const TableRow *row = table->rows; row < table->rows + table->count; row++)
        if (is_shown(row)) {
            row_add(storage, row->sums, table->sums.columns, SCALE_PLUS);
            sum.estimated |= row->estimated;
            sum.has_bytes |= row->has_bytes;
        }
    return sum;
}

/* The rows' figures are added as they stand, so that the totals never fall where the rows do not. */
static void make_totals(const Build *build) {
    Report *report = build->report;
    ReportRow *totals = &report->totals;
    const TableRow sum = sum_table(&build->tables[SITE_SYSCALL], &(Row){0});
    double calls = 0;
    double errors = 0;

    if (!make_row(build, SITE_SYSCALL, &sum, totals))
        return;
    for (size_t i = 0; i < report->rows.count; i++) {
        calls += report->rows.items[i].calls;
        errors += report->rows.items[i].errors;
    }
    if (build->tables[SITE_SYSCALL].keys == KEY_BIT(KEY_SYSCALL)) {
        totals->calls = calls;
        totals->errors = errors;
    }
    for (size_t event = 0; event < report->n_events; event++) {
        ReportValue *value = &totals->values[event];
        if (value->present)
            value->total = value->raw_total = 0;
        for (size_t i = 0; value->present && i < report->rows.count; i++) {
            const ReportValue *part = &report->rows.items[i].values[event];
            value->total += part->present ? part->total : 0;
            value->raw_total += part->present ? part->raw_total : 0;
        }
    }
}

void build_scope_totals(const Build *build) {
    Report *report = build->report;
    const TableRow scope = sum_table(&build->tables[SITE_TIMESLICE], &(Row){0});
    ReportRow scope_row;

    report->has_scope_totals = true;
    report->scope_totals_estimated = scope.estimated || !profile_counts_calls(build->profile);
    if (make_row(build, SITE_TIMESLICE, &scope, &scope_row))
        for (size_t event = 0; event < report->n_events; event++)
            report->events[event].scope_total = scope_row.values[event].total;
}

void build_figures(Build *build) {
    Report *report = build->report;

    report->rows = make_rows(build, SITE_SYSCALL, &build->tables[SITE_SYSCALL], true);
    report->regions =
        make_rows(build, SITE_REGION, &build->tables[SITE_REGION], build->profile->spec.regions.count > 0);
    report->thread_totals = make_rows(build, SITE_TIMESLICE, &build->threads, build->query->thread_totals);
    make_totals(build);
    if (build->query->as_series)
        high_water_prune(&build->profile->high_water, ROW_SERIES, build->range.to.monotonic_ns);

    report->has_totals = true;
    build_scope_totals(build);
}
