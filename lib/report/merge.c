/* A row that a run lacks made no calls in it, and so adds 0 to the sums and nothing to the figures for one
 * call. */

#include "lib/report/merge.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "lib/events/machine.h"
#include "lib/report/members.h"
#include "lib/report/sort.h"
#include "lib/report/stacks.h"

typedef struct Merger {
    Report *report;
    const Report *const *runs;
    size_t count;
    /* For each run, the object that is being merged, or NULL; likewise its row. */
    const void **objects;
    const ReportRow **rows;
} Merger;

static double figure_of(const Merger *merger, size_t run, size_t offset, double missing) {
    return merger->objects[run] ? *(const double *)((const char *)merger->objects[run] + offset) : missing;
}

static double merge_figures(const Merger *merger, size_t offset, Merge merge) {
    double sum = 0;
    double squares = 0;
    double most = NAN;
    double known = 0;
    double lacking = 0;

    for (size_t run = 0; run < merger->count; run++) {
        const double value = figure_of(merger, run, offset, NAN);
        lacking += !merger->objects[run];
        if (isnan(value))
            continue;
        sum += value;
        squares += value * value;
        most = fmax(most, value);
        known++;
    }
    const double results[] = {
        [MERGE_MEAN] = sum / (known + lacking),
        [MERGE_MEAN_OF_KNOWN] = sum / known,
        [MERGE_SUM] = sum,
        [MERGE_MAX] = most,
        [MERGE_ERROR] = sqrt(squares) / known,
    };
    return known > 0 ? results[merge] : NAN;
}

static RunList list_figures(const Merger *merger, size_t offset, double missing) {
    RunList list = {report_allocate(merger->report, merger->count, sizeof(double)), 0};

    for (; list.items && list.count < merger->count; list.count++)
        list.items[list.count] = figure_of(merger, list.count, offset, missing);
    return list;
}

/* `ret` starts as a copy of one of the objects. */
static void merge_members(const Merger *merger, const Member *member, void *ret) {
    for (; member->name; member++)
        if (member->type == MEMBER_FLAG)
            for (size_t run = 0; run < merger->count; run++)
                *MEMBER_AT(bool, ret, member) |=
                    merger->objects[run] && *MEMBER_AT(const bool, merger->objects[run], member);
        else if (member->type != MEMBER_TEXT && member->type != MEMBER_RUNS)
            *MEMBER_AT(double, ret, member) = merge_figures(merger, member->offset, member->merge);
}

static int compare_buckets(const void *a, const void *b) {
    return ORDER(((const ReportBucket *)a)->low, ((const ReportBucket *)b)->low);
}

static void merge_histograms(const Merger *merger, size_t runs, ReportValue *ret) {
    size_t room = 0;

    for (size_t run = 0; run < merger->count; run++)
        room += merger->objects[run] ? ((const ReportValue *)merger->objects[run])->n_buckets : 0;
    ret->buckets = room > 0 ? report_allocate(merger->report, room, sizeof(ReportBucket)) : NULL;
    for (size_t run = 0; ret->buckets && run < merger->count; run++) {
        const ReportValue *value = merger->objects[run];
        for (size_t i = 0; value && i < value->n_buckets; i++) {
            size_t home = 0;
            while (home < ret->n_buckets && ret->buckets[home].low != value->buckets[i].low)
                home++;
            if (home == ret->n_buckets)
                ret->buckets[ret->n_buckets++] =
                    (ReportBucket){value->buckets[i].low, value->buckets[i].high, 0};
            ret->buckets[home].calls += value->buckets[i].calls / (double)runs;
        }
    }
    if (ret->buckets)
        qsort(ret->buckets, ret->n_buckets, sizeof(ReportBucket), compare_buckets);
}

/* A run in which the event had no counter says nothing about it, whether or not it has the row. */
static void merge_value(const Merger *merger, size_t event, ReportValue *ret) {
    const ReportValue unknown = *ret;
    size_t runs = 0;

    for (size_t run = 0; run < merger->count; run++) {
        runs += merger->runs[run]->events[event].counted;
        merger->objects[run] = !merger->runs[run]->events[event].counted ? &unknown
                               : merger->rows[run]                       ? &merger->rows[run]->values[event]
                                                                         : NULL;
        ret->present |= merger->rows[run] && merger->rows[run]->values[event].present;
    }
    if (!ret->present)
        return;
    merge_members(merger, value_members, ret);
    merge_histograms(merger, runs, ret);
    ret->run_means = list_figures(merger, offsetof(ReportValue, mean), NAN);
    ret->run_totals = list_figures(merger, offsetof(ReportValue, total), 0);
}

static void merge_errnos(const Merger *merger, ReportRow *ret) {
    size_t room = 0;

    for (size_t run = 0; run < merger->count; run++) {
        room += merger->rows[run] ? merger->rows[run]->n_errnos : 0;
        ret->has_errnos |= merger->rows[run] && merger->rows[run]->has_errnos;
    }
    ret->n_errnos = 0;
    ret->errnos = report_allocate(merger->report, room, sizeof(ReportErrno));
    for (size_t run = 0; ret->errnos && run < merger->count; run++) {
        const ReportRow *row = merger->rows[run];
        for (size_t i = 0; row && i < row->n_errnos; i++) {
            size_t home = 0;
            while (home < ret->n_errnos && strcmp(ret->errnos[home].name, row->errnos[i].name) != 0)
                home++;
            ret->n_errnos = MAX(ret->n_errnos, home + 1);
            ret->errnos[home].name = row->errnos[i].name;
            ret->errnos[home].calls += row->errnos[i].calls / (double)merger->count;
        }
    }
    row_sort_errnos(ret);
}

/* Of `merger->objects`. The runs that have parts say how the mean total divides. */
static void merge_account(const Merger *merger, ReportAccount *ret) {
    double known = 0;

    for (size_t run = 0; run < merger->count; run++) {
        const ReportAccount *own = merger->objects[run];
        if (own && (!ret->present || !isnan(own->parts[ACCOUNT_SYSCALLS])))
            *ret = *own;
    }
    merge_members(merger, account_members, ret);
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++) {
        ret->parts[part] = merge_figures(merger, offsetof(ReportAccount, parts[part]), MERGE_SUM);
        known += isnan(ret->parts[part]) ? 0 : ret->parts[part];
    }
    for (AccountPart part = 0; known > 0 && part < ACCOUNT_PARTS; part++)
        ret->parts[part] *= ret->total / known;
}

static void merge_row_accounts(const Merger *merger, ReportRow *ret) {
    bool any = false;

    for (size_t run = 0; run < merger->count; run++) {
        merger->objects[run] = merger->rows[run] ? merger->rows[run]->account : NULL;
        any |= merger->objects[run] != NULL;
    }
    ret->account = any ? report_allocate(merger->report, 1, sizeof(ReportAccount)) : NULL;
    if (ret->account)
        merge_account(merger, ret->account);
}

/* Weights are means, and samples are sums. */
static void merge_stacks(const Merger *merger) {
    ReportStacks *stacks = &merger->report->stacks;
    size_t room = 0;

    for (size_t run = 0; run < merger->count; run++)
        room += merger->runs[run]->stacks.count;
    stacks->items = report_allocate(merger->report, room, sizeof(ReportStack));
    stacks->count = 0;
    for (size_t run = 0; stacks->items && run < merger->count; run++)
        for (size_t i = 0; i < merger->runs[run]->stacks.count; i++) {
            stacks->items[stacks->count] = merger->runs[run]->stacks.items[i];
            stacks->items[stacks->count++].weight /= (double)merger->count;
        }
    stacks_normalize(merger->report);
}

/* Of `merger->rows`, of which `model` is one. */
static void merge_row(const Merger *merger, const ReportRow *model, ReportRow *ret) {
    if (!report_init_row(merger->report, ret))
        return;
    ReportValue *values = ret->values;
    *ret = *model;
    ret->values = values;

    for (size_t run = 0; run < merger->count; run++) {
        merger->objects[run] = merger->rows[run];
        ret->has_bytes |= merger->rows[run] && merger->rows[run]->has_bytes;
    }
    merge_members(merger, row_members, ret);
    for (size_t i = 0; i < REPORT_RATIOS_MAX; i++)
        ret->ratios[i] = merge_figures(merger, offsetof(ReportRow, ratios[i]), MERGE_MEAN_OF_KNOWN);
    ret->run_errors = list_figures(merger, offsetof(ReportRow, errors), 0);
    merge_errnos(merger, ret);
    merge_row_accounts(merger, ret);
    for (size_t event = 0; event < merger->report->n_events; event++)
        merge_value(merger, event, &values[event]);
}

typedef struct RunRow {
    const ReportRow *row;
    size_t run;
} RunRow;

static int compare_run_rows(const void *a, const void *b) {
    return row_compare_keys(((const RunRow *)a)->row, ((const RunRow *)b)->row);
}

static const RowList *list_of(const Report *report, size_t offset) {
    return (const RowList *)((const char *)report + offset);
}

/* `offset` is that of a RowList in Report. */
static RowList merge_rows(const Merger *merger, size_t offset) {
    size_t count = 0;

    for (size_t run = 0; run < merger->count; run++)
        count += list_of(merger->runs[run], offset)->count;
    RunRow *all = report_allocate(merger->report, count, sizeof(RunRow));
    RowList merged = {report_allocate(merger->report, count, sizeof(ReportRow)), 0,
                      list_of(merger->runs[0], offset)->present};
    if (!all || !merged.items)
        return merged;

    for (size_t run = 0, next = 0; run < merger->count; run++)
        for (size_t i = 0; i < list_of(merger->runs[run], offset)->count; i++)
            all[next++] = (RunRow){&list_of(merger->runs[run], offset)->items[i], run};
    qsort(all, count, sizeof(RunRow), compare_run_rows);
    for (size_t next = 0; next < count;) {
        const ReportRow *model = all[next].row;
        memset(merger->rows, 0, merger->count * sizeof(ReportRow *));
        for (; next < count && !merger->rows[all[next].run] && row_compare_keys(all[next].row, model) == 0;
             next++)
            merger->rows[all[next].run] = all[next].row;
        merge_row(merger, model, &merged.items[merged.count++]);
    }
    return merged;
}

/* Points `objects` at the same part of each run as `part` is of the merged report. */
static void select_part(const Merger *merger, const void *part) {
    for (size_t run = 0; run < merger->count; run++)
        merger->objects[run] =
            (const char *)merger->runs[run] + ((const char *)part - (const char *)merger->report);
}

/* An event is described as by the first run in which it had trouble, of those in which it had its turn. */
static void merge_event(const Merger *merger, size_t index) {
    ReportEvent *event = &merger->report->events[index];
    size_t turns = 0;

    for (size_t run = 0; run < merger->count; run++) {
        const ReportEvent *own = &merger->runs[run]->events[index];
        if (!event_is_crowded_out(own) && (turns++ == 0 || strcmp(event->status, "counting") == 0))
            *event = *own;
    }
    if (turns > 0 && turns < merger->count)
        report_add_text(merger->report, &merger->report->warnings,
                        "%s had a counter in %zu of the %zu runs, and its figures are from those.",
                        event->name, turns, merger->count);
    select_part(merger, event);
    event->bias = merge_figures(merger, offsetof(ReportEvent, bias), MERGE_MEAN_OF_KNOWN);
    event->scope_total = merge_figures(merger, offsetof(ReportEvent, scope_total), MERGE_MEAN_OF_KNOWN);
    select_part(merger, &event->net);
    merge_members(merger, net_members, &event->net);
    event->net.run_totals = list_figures(merger, offsetof(ReportNet, total), NAN);
}

static void add_loss(ReportLost *lost, const ReportLoss *loss) {
    for (size_t i = 0; i < lost->n_causes; i++)
        if (strcmp(lost->causes[i].of, loss->of) == 0 && strcmp(lost->causes[i].cause, loss->cause) == 0) {
            lost->causes[i].count += loss->count;
            return;
        }
    if (lost->n_causes < REPORT_LOSSES_MAX)
        lost->causes[lost->n_causes++] = *loss;
}

static void add_warning(Report *report, const char *warning) {
    if (strstr(warning, REASON_CROWDED))
        return;
    for (size_t i = 0; i < report->warnings.count; i++)
        if (strcmp(report->warnings.items[i], warning) == 0)
            return;
    report_add_text(report, &report->warnings, "%s", warning);
}

static void merge_report(const Merger *merger) {
    Report *report = merger->report;

    select_part(merger, report);
    merge_members(merger, window_members, report);
    merge_members(merger, tail_members, report);
    select_part(merger, &report->lost);
    merge_members(merger, lost_members, &report->lost);
    report->warnings = (TextList){0};
    for (size_t run = 0; run < merger->count; run++) {
        for (size_t i = 0; run > 0 && i < merger->runs[run]->lost.n_causes; i++)
            add_loss(&report->lost, &merger->runs[run]->lost.causes[i]);
        for (size_t i = 0; i < merger->runs[run]->warnings.count; i++)
            add_warning(report, merger->runs[run]->warnings.items[i]);
    }
    for (size_t i = 0; i < report->n_events; i++)
        merge_event(merger, i);
    select_part(merger, &report->account);
    if (report->account.present)
        merge_account(merger, &report->account);
    merge_stacks(merger);

    report->rows = merge_rows(merger, offsetof(Report, rows));
    report->regions = merge_rows(merger, offsetof(Report, regions));
    report->thread_totals = merge_rows(merger, offsetof(Report, thread_totals));
    for (size_t run = 0; run < merger->count; run++)
        merger->rows[run] = &merger->runs[run]->totals;
    merge_row(merger, merger->rows[0], &report->totals);
}

int report_merge(const Report *const *runs, size_t count, Report **ret, Error *error) {
    CLEANUP(report_freep) Report *report = report_new();
    if (!report)
        return error_no_memory(error);
    for (size_t run = 1; run < count; run++)
        if (runs[run]->n_events != runs[0]->n_events)
            return error_set(error, EINVAL, "internal", "run %zu has other events than the first", run + 1);
        else if (runs[0]->stacks.present && strcmp(runs[run]->stacks.event ?: "", runs[0]->stacks.event) != 0)
            return error_set(
                error, EINVAL, "not-counted",
                "run %zu has stacks by another event than the first. Choose one with --stack-event", run + 1);

    *report = *runs[0];
    report->blocks = NULL;
    report->runs = (double)count;
    const Merger merger = {report, runs, count, report_allocate(report, count, sizeof(void *)),
                           report_allocate(report, count, sizeof(ReportRow *))};
    if (!report->out_of_memory)
        merge_report(&merger);
    if (report->out_of_memory)
        return error_no_memory(error);
    *ret = TAKE_PTR(report);
    return 0;
}
