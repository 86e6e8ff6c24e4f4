#include "daemon/history/capture.h"

#include <math.h>
#include <string.h>

#include "daemon/bpf/sites.h"
#include "daemon/report/account.h"
#include "daemon/report/estimate.h"
#include "daemon/report/losses.h"
#include "daemon/report/steps.h"
#include "daemon/store/fold.h"
#include "lib/syscalls/errno-name.h"

typedef struct Capture {
    Build build;
    unsigned sections;
    Step *step;
    Figures *facts;
} Capture;

void boundary_done(Boundary *boundary) {
    snapshot_freep(&boundary->snapshot);
    row_set_done(&boundary->callers);
}

static SiteDescriptor site_of(const Build *build, unsigned site) {
    return site_describe(build->profile->engine->probe, site);
}

/* Calls that sampling passed over altogether cost what that syscall usually does. */
static void add_event(const Build *build, const Row *sums, size_t event, double *figures) {
    const Profile *profile = build->profile;
    const int column = columns_of_event(&profile->columns, event);
    const bool is_read = column != COLUMN_NONE && !columns_is_unproven(&profile->columns, event);
    const bool is_unmeasured = sums->measured <= 0;
    const double finished = row_finished(sums);

    if (!event_is_stored(&build->report->events[event]) ||
        (is_read && is_unmeasured && !build->plans[sums->key.site].is_sampled))
        return;
    const Row *basis =
        is_unmeasured ? row_set_find(&profile->totals.rows, &(RowKey){.site = sums->key.site}) : sums;
    const Value value = is_read && basis ? row_value(basis, (unsigned)column) : (Value){.mean = NAN};
    if (!basis || isnan(value.mean)) {
        figures[EVENT_MISSING] += finished;
        return;
    }
    const double scale = is_unmeasured ? finished / basis->sum.weight : value.coverage;
    figures[EVENT_TOTAL] += value.total * scale;
    figures[EVENT_BIAS] += (value.raw_total - value.total) * scale;
    figures[EVENT_MISSING] += is_unmeasured ? 0 : finished * (1 - value.coverage);
}

/* `sums` are scaled. */
static void add_row(const Build *build, const Row *sums, double *row) {
    const SitePlan *plan = &build->plans[sums->key.site];

    row[ROW_CALLS] += sums->count.calls;
    row[ROW_ERRORS] += sums->count.errors;
    row[ROW_DENIED] += sums->count.denied;
    row[ROW_INTERRUPTED] += sums->count.interrupted;
    row[ROW_MEASURED] += sums->measured;
    row[ROW_UNFINISHED] += sums->count.in_flight + sums->count.lost;
    row[ROW_LOST] += sums->count.lost;
    row[ROW_SWITCHES] += sums->sum.switches;
    row[ROW_BYTES] += plan->returns_bytes ? sums->sum.bytes : 0;
    row[ROW_IS_ESTIMATED] = plan->is_sampled;
    row[ROW_HAS_BYTES] = plan->returns_bytes;
    for (size_t event = 0; event < build->report->n_events; event++)
        add_event(build, sums, event, &row[FIGURE_OF(slot_of_event(build->report, event), 0)]);
}

/* With too few samples for an interval, all of the total is in doubt. */
static double total_error(const Build *build, const Row *sums, unsigned column, double total) {
    const Row *timeslices = row_set_find(&build->range.sites, &(RowKey){.site = site_of_timeslices()});

    if (!profile_counts_calls(build->profile))
        return timer_error(&sums->columns[column], sampling_period_ns(&build->profile->sampling));
    if (!build->plans[sums->key.site].is_sampled)
        return 0;
    const double error = row_sampling_error(row_set_find(&build->range.sites, &sums->key), column,
                                            timeslices ? timeslices->count.runtime : INFINITY);
    return isnan(error) ? fabs(total) : error * row_finished(sums);
}

static void add_histogram(const Capture *capture, const SiteDescriptor *site, unsigned number, size_t event,
                          double *row) {
    const Build *build = &capture->build;
    const unsigned column = (unsigned)columns_of_event(&build->profile->columns, event);
    double weights[HISTOGRAM_BUCKETS];
    double *kept = NULL;

    if (!(capture->sections & SECTION_BIT(SECTION_HISTOGRAMS) || column == COLUMN_WALL_TIME) ||
        !time_range_histogram(&build->range, number, column, weights))
        return;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        const double calls = weights[i] * build->plans[number].histogram_factor;
        if (calls <= 0)
            continue;
        kept = kept
                   ?: figures_at(&capture->step->sections[SECTION_HISTOGRAMS],
                                 FIELDS(site->name, abi_name(site->abi), build->report->events[event].name));
        kept[i] += calls;
        if (column == COLUMN_WALL_TIME && bucket_low(i) >= LONG_CALL_NS) {
            row[ROW_LONG_CALLS] += calls;
            row[ROW_LONG_NS] += calls * bucket_low(i + 1);
        }
    }
}

static void add_syscall(const Capture *capture, const TableRow *from) {
    const Build *build = &capture->build;
    const Row *sums = from->sums;
    const SiteDescriptor site = site_of(build, sums->key.site);
    const char *abi = abi_name(site.abi);
    ErrnoLabel label;

    if (sums->count.calls == 0 && sums->count.in_flight == 0 && sums->count.denied == 0 &&
        sums->count.errors == 0 && sums->measured == 0)
        return;
    double *row = figures_at(&capture->step->sections[SECTION_SYSCALLS], FIELDS(site.name, abi));
    add_row(build, sums, row);
    for (size_t event = 0; event < build->report->n_events; event++) {
        const int column = columns_of_event(&build->profile->columns, event);
        double *own = &row[FIGURE_OF(slot_of_event(build->report, event), 0)];
        if (!column_is_read(column) || (own[EVENT_TOTAL] == 0 && sums->measured <= 0))
            continue;
        own[EVENT_ERROR] = total_error(build, sums, (unsigned)column, own[EVENT_TOTAL]);
        add_histogram(capture, &site, sums->key.site, event, row);
    }
    for (const ErrnoCount *one = from->errnos; one < from->errnos + from->n_errnos; one++)
        figures_at(capture->facts,
                   FIELDS(FACT_ERRNO, site.name, abi,
                          one->number ? errno_label(one->number, &label) : REPORT_OTHER))[0] += one->calls;
}

/* `rest` is what the rows by key leave of each syscall. */
static void add_caller(const Capture *capture, const Row *sums, RowSet *rest) {
    const Build *build = &capture->build;
    const RowKey *key = &sums->key;
    const KeyMask known = build->profile->keys & (key->flags & ROW_OTHER ? KEYS_OF_FOLDED : ~0U);
    const SiteDescriptor site = site_of(build, key->site);
    const bool has_cgroup = (known & KEY_BIT(KEY_CGROUP)) && key->cgroup != 0;
    const CgroupName cgroup = has_cgroup ? cgroups_name(build->profile->engine->cgroups, key->cgroup)
                                         : (CgroupName){.path = FIELD_UNKNOWN, .container = FIELD_UNKNOWN};
    char comm[COMM_SIZE + 1] = "";
    KeyText result;
    const char *const fields[ROW_FIELDS] = {
        site.name,
        abi_name(site.abi),
        known & KEY_BIT(KEY_RESULT) ? result_name(key->result, &result) : FIELD_UNKNOWN,
        known & KEY_BIT(KEY_COMM) ? memcpy(comm, key->comm, COMM_SIZE) : FIELD_UNKNOWN,
        cgroup.path,
        cgroup.container,
    };
    Figures *callers = &capture->step->sections[SECTION_CALLERS];

    if (has_cgroup || (known & KEY_BIT(KEY_COMM))) {
        double *row = figures_at(callers, fields, ROW_FIELDS);
        add_row(build, sums, row);
        if (row[FIGURE_OF(TIME_WALL, EVENT_TOTAL)] >= LONG_CALL_NS * row[ROW_CALLS]) {
            row[ROW_LONG_CALLS] = row[ROW_CALLS];
            row[ROW_LONG_NS] = row[FIGURE_OF(TIME_WALL, EVENT_TOTAL)];
        }
    }
    if (!(known & KEY_BIT(KEY_RESULT)))
        return;
    if (key->result != 0)
        add_row(build, sums, figures_at(callers, fields, SUMMARY_FIELDS));
    callers->failed |= !row_set_add(rest, &(RowKey){.site = key->site}, sums, SCALE_MINUS);
}

/* Calls that no row has may have failed, so they cannot pass for those that succeeded. */
static void add_rowless(const Capture *capture, const TableRow *from, RowSet *rest) {
    const Build *build = &capture->build;
    Figures *callers = &capture->step->sections[SECTION_CALLERS];
    Row *left = row_set_add(rest, &from->sums->key, from->sums, SCALE_PLUS);

    callers->failed |= !left;
    if (!left)
        return;
    const bool may_have_failed =
        left->count.errors + left->count.interrupted >= 1 || !profile_counts_calls(build->profile);
    const bool lacks_rows = from->sums->measured <= 0
                                ? from->estimated
                                : left->measured >= 1 && (!(build->profile->keys & KEY_BIT(KEY_RESULT)) ||
                                                          build->report->lost.table_full > 0);
    if (!may_have_failed || !lacks_rows)
        return;

    const SiteDescriptor site = site_of(build, left->key.site);
    left->count.calls = row_finished(left);
    left->count.in_flight = left->count.lost = left->count.denied = 0;
    add_row(build, left, figures_at(callers, FIELDS(site.name, abi_name(site.abi), FIELD_UNKNOWN)));
}

static void add_callers(const Capture *capture, const RowSet *now) {
    const Build *build = &capture->build;
    const RowSet *before = &build->profile->breakdown.callers;
    const Table *table = &build->tables[SITE_SYSCALL];
    CLEANUP(row_set_done) RowSet rest = {.columns = now->columns};
    const RowSet *const sets[] = {now, before};

    for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
        FOR_EACH_ROW(row, sets[i]) {
            const SitePlan *plan = &build->plans[row->key.site];
            const Row *later = i == 0 ? row : row_set_find(now, &row->key);
            const Row *earlier = i == 0 ? row_set_find(before, &row->key) : row;
            job_yield();
            if ((i > 0 && later) || !plan->wanted || plan->kind != SITE_SYSCALL ||
                (later ? later->measured : 0) <= (earlier ? earlier->measured : 0))
                continue;
            Row change = {.key = row->key};
            if (later)
                row_add(&change, later, now->columns, (Scale){.sign = 1, .factors = plan->factors});
            if (earlier)
                row_add(&change, earlier, now->columns, (Scale){.sign = -1, .factors = plan->factors});
            add_caller(capture, &change, &rest);
        }
    for (size_t i = 0; i < table->count; i++)
        add_rowless(capture, &table->rows[i], &rest);
}

static void add_pair(Figures *set, const char *const *fields, size_t count, double first, double second) {
    if (first == 0 && second == 0)
        return;
    double *pair = figures_at(set, fields, count);
    pair[0] += first;
    pair[1] += second;
}

static void add_account(const Capture *capture) {
    const Build *build = &capture->build;

    FOR_EACH_STACK(entry, &build->profile->sampling.table, 0) {
        const StackAmount amount = time_range_stack(&build->range, entry);
        if (!account_counts(entry) || amount.samples <= 0)
            continue;
        const bool in_call = entry->key.site != NO_SITE;
        const SiteDescriptor site = in_call ? site_of(build, entry->key.site) : (SiteDescriptor){0};
        add_pair(capture->facts,
                 FIELDS(FACT_PART, site.name, in_call ? abi_name(site.abi) : "",
                        account_part_name(entry->key.part)),
                 amount.weight, amount.samples);
    }
    add_pair(capture->facts, FIELDS(FACT_PROBE), build->probe_ns, build->switching_ns);
    add_pair(capture->facts, FIELDS(FACT_PROBE_UNSEEN), !account_sees_probe(build->profile), 0);
}

static void add_facts(const Capture *capture) {
    const Report *report = capture->build.report;
    const ReportLost *lost = &report->lost;

    for (const ReportEvent *event = report->events; event < report->events + report->n_events; event++) {
        if (!event_is_stored(event) || time_is_off_cpu(event->name))
            continue;
        add_pair(capture->facts, FIELDS(FACT_SCOPE, event->name), fmax(event->scope_total, 0),
                 isnan(event->scope_total));
        add_pair(capture->facts, FIELDS(FACT_NET, event->name), fmax(event->net.total, 0),
                 fmax(event->net.error, 0));
        add_pair(capture->facts, FIELDS(FACT_NO_NET, event->name), isnan(event->net.total), 0);
    }
    add_pair(capture->facts, FIELDS(FACT_STEPS), 1, 0);
    add_pair(capture->facts, FIELDS(FACT_LOST), lost->table_full, lost->probe_misses);
    for (const ReportLoss *loss = lost->causes; loss < lost->causes + lost->n_causes; loss++)
        add_pair(capture->facts, FIELDS(FACT_LOSS, loss->of, loss->cause, loss->reason), loss->count, 0);
    for (size_t i = 0; i < report->warnings.count; i++)
        add_pair(capture->facts, FIELDS(FACT_WARNING, report->warnings.items[i]), 1, 0);
    add_account(capture);
}

static int add_stacks(Capture *capture, StackSource source) {
    const ReportStacks *stacks = &capture->build.report->stacks;
    Figures *set = &capture->step->sections[SECTION_STACKS];

    capture->build.stack_source = source;
    if (build_stacks(&capture->build, NULL) < 0 || capture->build.report->out_of_memory)
        return -ENOMEM;
    add_pair(capture->facts, FIELDS(FACT_STACKS, stacks->event),
             capture->build.profile->sampling.frequency != 0, 0);
    for (const ReportStack *stack = stacks->items; stack < stacks->items + stacks->count; stack++) {
        const char *fields[FIELD_FRAMES + STACK_FRAMES_MAX + 2] = {stacks->event, stacks->unit, stack->root,
                                                                   stack->waker};
        for (size_t i = 0; i < stack->frames.count; i++)
            fields[FIELD_FRAMES + i] = stack->frames.items[i];
        add_pair(set, fields, SUMMARY_FIELDS, stack->weight, stack->samples);
        add_pair(set, fields, FIELD_FRAMES + stack->frames.count, stack->weight, stack->samples);
    }
    return 0;
}

static int note_caller(void *userdata, const Row *row) {
    const RowKey key = fold_caller_key(&row->key);
    return row_set_add(userdata, &key, row, SCALE_PLUS) ? 0 : -ENOMEM;
}

/* Where sampling drew none of a step's timeslices, their exact run time goes at the profile's usual rates. */
static void estimate_scope(const Build *build) {
    const Profile *profile = build->profile;
    const RowKey key = {.site = site_of_timeslices()};
    const Row *own = row_set_find(&build->range.sites, &key);
    const Row *lifetime = row_set_find(&profile->totals.rows, &key);

    for (size_t index = 0; own && own->measured <= 0 && lifetime && index < build->report->n_events;
         index++) {
        ReportEvent *event = &build->report->events[index];
        const int column = columns_of_event(&profile->columns, index);
        if (!event->counted || !column_is_read(column) || time_is_off_cpu(event->name) ||
            columns_is_unproven(&profile->columns, index) || !profile_counts_calls(profile))
            continue;
        const double rate =
            column == COLUMN_CPU_TIME ? 1 : row_value(lifetime, (unsigned)column).total / lifetime->sum.bytes;
        if (isfinite(rate))
            event->scope_total = round(own->count.runtime * rate);
    }
}

static int fill(Capture *capture, const RowSet *callers) {
    Build *build = &capture->build;
    const Table *table = &build->tables[SITE_SYSCALL];
    const Sampling *sampling = &build->profile->sampling;

    if (build_by_site(build) < 0)
        return -ENOMEM;
    build_scope_totals(build);
    estimate_scope(build);
    if (build->report->out_of_memory || build_net(build, NULL) < 0)
        return -ENOMEM;
    build->report->lost =
        losses_between(build->range.since ? &build->range.since->lost : NULL, &build->range.lost);
    add_facts(capture);

    int r = capture->sections & SECTION_BIT(SECTION_STACKS) ? add_stacks(capture, SOURCE_TIMER) : 0;
    if (r == 0 && (capture->sections & SECTION_BIT(SECTION_STACKS)) && stack_event_name(&sampling->event))
        r = add_stacks(capture, SOURCE_STACK_EVENT);
    for (size_t i = 0; i < table->count; i++)
        add_syscall(capture, &table->rows[i]);
    if (capture->sections & SECTION_BIT(SECTION_CALLERS))
        add_callers(capture, callers);
    return r ?: step_failed(capture->step) ? -ENOMEM : 0;
}

int capture_step(Profile *profile, const Snapshot *since, unsigned sections, Step *step, Boundary *ret) {
    CLEANUP(report_freep) Report *report = report_new();
    AUTO_FREE Capture *capture = calloc(1, sizeof(Capture));
    if (!capture)
        return -ENOMEM;

    /* With Measure=none the rows come from the samples, which reading the profile takes in. */
    ret->callers.columns = profile->columns.count;
    int r = profile_counts_calls(profile) ? 0 : profile_update(profile);
    if (r == 0 && (sections & SECTION_BIT(SECTION_CALLERS)))
        r = breakdown_visit(&profile->breakdown, note_caller, &ret->callers);
    r = r ?: profile_take_snapshot(profile, SNAPSHOT_STEP, &ret->snapshot);
    if (r < 0)
        return r;

    const ReportQuery query = {.from = since, .to = ret->snapshot};
    capture->sections = sections;
    capture->step = step;
    capture->facts = &step->sections[SECTION_FACTS];
    r = build_begin(&capture->build, profile, &query, report, NULL) ?: fill(capture, &ret->callers);
    build_done(&capture->build);
    return r;
}
