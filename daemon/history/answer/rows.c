#include <math.h>
#include <string.h>

#include "daemon/history/answer/answer.h"
#include "daemon/report/estimate.h"
#include "daemon/report/filter.h"
#include "lib/report/sort.h"

/* Each change in the set of counters costs a moment's values. */
#define COVERAGE_FULL 0.99
/* Of the cost, what may lack its caller before a filtered report warns. */
#define UNNAMED_TOLERANCE 0.01
/* A difference of rounded totals is not known if it is less than this much of them. */
#define REMAINDER_MIN 0.02
/* Large steps keep only the histograms of their costliest syscalls. */
#define HISTOGRAM_COVERAGE_MIN 0.9

typedef struct Answer {
    const Window *window;
    const Question *question;
    Report *report;
    bool has_rounded_totals; /* and so no bias */
} Answer;

static double whole(double count) {
    return round(fmax(count, 0));
}

static const double *fact(const Answer *answer, const char *const *fields, size_t count) {
    return figures_find(&answer->window->sum.sections[SECTION_FACTS], fields, count);
}

/* A run describes an event as it was at its start. The sums know better. */
static void judge_event(const Answer *answer, size_t index) {
    Report *report = answer->report;
    ReportEvent *event = &report->events[index];
    double finished = 0;
    double missing = 0;
    char reason[128];

    FOR_EACH_ENTRY(entry, &answer->window->sum.sections[SECTION_SYSCALLS]) {
        finished += finished_calls(entry->figures);
        missing += entry->figures[FIGURE_OF(slot_of_event(report, index), EVENT_MISSING)];
    }
    const double share = 1 - missing / finished;
    if (finished < 1 || time_find(event->name) != TIME_COUNT || !report_counts_calls(report) ||
        (!event->counted && !(share > 0)))
        return;

    snprintf(reason, sizeof(reason), "it was counted in %.3g%% of the calls", fmax(share, 0) * 100);
    event->counted = share > 0;
    event->reason = share >= COVERAGE_FULL ? NULL : report_keep(report, reason);
    event->status = counter_status_name(!event->counted ? COUNTER_NOT_COUNTED
                                        : event->reason ? COUNTER_PARTIAL
                                                        : COUNTER_COUNTING);
}

static void set_value(const Answer *answer, const double *row, size_t index, ReportValue *ret) {
    const Report *report = answer->report;
    const ReportEvent *event = &report->events[index];
    const size_t slot = slot_of_event(report, index);
    const double *own = &row[FIGURE_OF(slot, 0)];
    const double total = row_total(row, slot);
    const double finished = finished_calls(row);
    const double coverage = 1 - fmax(own[EVENT_MISSING], 0) / finished;

    const bool is_drowned = answer->has_rounded_totals &&
                            question_keys(answer->question) != KEY_BIT(KEY_SYSCALL) && slot != TIME_CPU &&
                            fabs(own[EVENT_TOTAL]) < own[EVENT_ERROR] * REMAINDER_MIN;

    if (isnan(total) || is_drowned || !event->counted || (!report_counts_calls(report) && slot != TIME_CPU))
        return;
    ret->present = true;
    ret->total = round(total);
    ret->raw_total = answer->has_rounded_totals
                         ? NAN
                         : round(total + fmax(own[EVENT_BIAS], 0) / (coverage > 0 ? coverage : 1));
    if (!report_counts_calls(report)) {
        ret->total_error = own[EVENT_ERROR] > 0 ? round(own[EVENT_ERROR]) : NAN;
        return;
    }
    if (finished < 0.5)
        return;
    ret->mean = total / finished;
    ret->coverage = coverage;
    ret->near_bias = !time_is_wait(event->name) && ret->mean < fmax(event->bias_cold - event->bias, 0);
    ret->per_byte = row[ROW_BYTES] >= 1 ? total / row[ROW_BYTES] : NAN;
}

static bool make_row(const Answer *answer, const double *from, ReportRow *row) {
    Report *report = answer->report;
    const Ratios *ratios = &answer->question->ratios;
    const double known = from[ROW_MEASURED] > 0 || finished_calls(from) < 0.5 ? 1 : NAN;

    if (!report_init_row(report, row))
        return false;
    row->calls = whole(from[ROW_CALLS]);
    row->errors = whole(from[ROW_ERRORS]);
    row->denied = whole(from[ROW_DENIED]);
    row->interrupted = whole(from[ROW_INTERRUPTED]);
    row->measured = whole(from[ROW_MEASURED]);
    row->in_flight = whole(from[ROW_UNFINISHED] - from[ROW_LOST]);
    row->lost = whole(from[ROW_LOST]);
    row->switches = whole(from[ROW_SWITCHES]) * known;
    row->has_bytes = from[ROW_HAS_BYTES] > 0;
    row->bytes = row->has_bytes ? whole(from[ROW_BYTES]) * known : NAN;
    row->estimated = from[ROW_IS_ESTIMATED] > 0;
    if (!report_counts_calls(report))
        row_forget_counts(row);
    for (size_t event = 0; event < report->n_events; event++)
        set_value(answer, from, event, &row->values[event]);

    /* Counters that ran at different times make no ratio. */
    for (const Ratio *ratio = ratios->items; ratio < ratios->items + ratios->count; ratio++) {
        const ReportValue *above = &row->values[ratio->numerator];
        const ReportValue *below = &row->values[ratio->denominator];
        if (above->total >= 0 && below->total > 0 &&
            fabs(above->coverage - below->coverage) < 1 - COVERAGE_FULL)
            row->ratios[report_ratio(report, ratio->name)] = above->total / below->total;
    }
    return true;
}

static void set_distribution(const Answer *answer, const ReportRow *row, const double *from, size_t index) {
    Report *report = answer->report;
    const char *event = report->events[index].name;
    const double *weights = figures_find(&answer->window->sum.sections[SECTION_HISTOGRAMS],
                                         FIELDS(row_syscall(row), row->abi, event));
    const double error = from[FIGURE_OF(slot_of_event(report, index), EVENT_ERROR)];
    ReportValue *value = &row->values[index];
    size_t used = 0;
    double calls = 0;

    if (!(value->coverage > 0))
        return;
    value->total_error = error > 0 ? round(error) : NAN;
    value->sampling_error = value->total_error / finished_calls(from);
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        used += weights[i] >= 0.5;
        calls += weights[i];
    }
    if (used == 0 || (fact(answer, FIELDS(FACT_ROUNDED))[0] > 0 &&
                      calls < HISTOGRAM_COVERAGE_MIN * finished_calls(from) * value->coverage))
        return;
    value->p50 = round(histogram_quantile(weights, 0.5, 0, INFINITY));
    value->p99 = round(histogram_quantile(weights, 0.99, 0, INFINITY));
    if (answer->question->query.histograms)
        value->buckets = report_allocate(report, used, sizeof(ReportBucket));
    for (unsigned i = 0; value->buckets && i < HISTOGRAM_BUCKETS; i++)
        if (weights[i] >= 0.5)
            value->buckets[value->n_buckets++] = (ReportBucket){
                bucket_low(i), i + 1 < HISTOGRAM_BUCKETS ? bucket_low(i + 1) : 0x1p63, round(weights[i])};
}

static void set_errnos(const Answer *answer, ReportRow *row) {
    const Figures *facts = &answer->window->sum.sections[SECTION_FACTS];
    CLEANUP(buffer_done) Buffer list = {0};
    const char *fields[4];

    FOR_EACH_ENTRY(entry, row->errors > 0 ? facts : &(Figures){0})
    if (strcmp(entry->hh.key, FACT_ERRNO) == 0 && entry_fields(entry, fields, ARRAY_SIZE(fields)) &&
        strcmp(fields[1], row_syscall(row)) == 0 && strcmp(fields[2], row->abi) == 0) {
        const ReportErrno one = {report_keep(answer->report, fields[3]), entry->figures[0]};
        buffer_add_bytes(&list, (const char *)&one, sizeof(one));
    }
    row->has_errnos = true;
    row->errnos = list.length > 0 ? report_allocate(answer->report, 1, list.length) : NULL;
    answer->report->out_of_memory |= list.failed;
    if (row->errnos && !answer->report->out_of_memory) {
        row->n_errnos = list.length / sizeof(ReportErrno);
        memcpy(row->errnos, list.data, list.length);
        row_sort_errnos(row);
    }
}

/* A call that was named has a row even if it was never made, unless it may not have been measured. */
static size_t add_named(const Answer *answer, ReportRow *rows, size_t count) {
    const SyscallSet *set = answer->question->query.syscalls;
    const Abi abi = host_abi(0);
    static const double nothing[WIDTH_MAX];
    const size_t made = count;
    SyscallLabel label;

    for (size_t i = 0; i < answer->window->cover.n_runs; i++)
        if (answer->window->cover.runs[i].lacks_syscalls)
            return count;
    for (int64_t number = 0; set && number < SITES; number++) {
        const char *name = syscall_label(abi, number, &label);
        size_t i = 0;
        while (syscall_set_names(set, abi, number) && i < made && strcmp(row_syscall(&rows[i]), name) != 0)
            i++;
        if (!syscall_set_names(set, abi, number) || i < made || !make_row(answer, nothing, &rows[count]))
            continue;
        rows[count].has_keys = KEY_BIT(KEY_SYSCALL);
        rows[count].keys[KEY_SYSCALL].text = report_keep(answer->report, name);
        rows[count].abi = abi_name(abi);
        rows[count++].has_errnos = report_counts_calls(answer->report);
    }
    return count;
}

static void remark(const Answer *answer) {
    const Tabulation *table = &answer->window->table;
    const double unnamed = table->unnamed[ROW_CPU_TIME] / table->all[ROW_CPU_TIME];
    Report *report = answer->report;

    if (filter_keys(&answer->question->query) && unnamed > UNNAMED_TOLERANCE)
        report_add_text(
            report, &report->warnings,
            "History keeps each step's top callers. %.0f%% of these syscalls' CPU time has no caller, "
            "and the filter leaves it out.",
            unnamed * 100);
    if (filter_keys(&answer->question->query) && !table->rows.first && table->all[ROW_CALLS] > 0)
        report_add_text(report, &report->warnings,
                        "No caller that history has in this window passes the filter.");
    if (fact(answer, FIELDS(FACT_ROUNDED))[0] > 0)
        report_add_text(report, &report->notes, "Some steps were large, so history has %s.",
                        fact(answer, FIELDS(FACT_ROUNDED))[1] > 0
                            ? "no raw totals and only some percentiles, and has rounded each total but CPU "
                              "time by up to 0.2%"
                            : "rounded their histograms, errors and raw totals");
}

void answer_rows(const Window *window, const Window *before, const Question *question, Report *report) {
    const Answer answer = {window, question, report,
                           figures_find(&window->sum.sections[SECTION_FACTS], FIELDS(FACT_ROUNDED))[1] > 0};
    const bool by_syscall = key_list_mask(&report->by) == KEY_BIT(KEY_SYSCALL);
    const bool is_whole = question_keys(question) == KEY_BIT(KEY_SYSCALL) && report_counts_calls(report);
    const size_t room = HASH_COUNT(window->table.rows.first) + (question->query.syscalls ? SITES : 0);
    ReportRow *rows = report_allocate(report, room, sizeof(ReportRow));
    size_t count = 0;

    for (size_t event = 0; event < report->n_events; event++)
        judge_event(&answer, event);
    if (before)
        versus_describe(window, before, question, report);
    if (!rows || !make_row(&answer, window->table.sum, &report->totals))
        return;

    FOR_EACH_ENTRY(entry, &window->table.rows) {
        const double *from = entry->figures;
        const double *earlier =
            before ? figures_find_key(&before->table.rows, entry->hh.key, entry->hh.keylen) : from;
        ReportRow *row = &rows[count];
        if (!(tabulation_shows(&window->table, entry) || (before && earlier[ROW_MEASURED] >= 1)) ||
            !make_row(&answer, from, row))
            continue;
        row_take_keys(report, entry, row);
        if (report->out_of_memory)
            return;
        count++;
        if (from[ROW_PEAK_NS] > 0 && !row->other)
            row->peak = report_keep_time(report, (int64_t)fmin(fmax(from[ROW_PEAK_AT], 0), TIME_MS_MAX));
        for (size_t event = 0; is_whole && event < report->n_events; event++)
            set_distribution(&answer, row, from, event);
        if (is_whole)
            set_errnos(&answer, row);
        if (before)
            versus_compare(window, before, entry, report, row);
    }
    report->rows = (RowList){rows, by_syscall ? add_named(&answer, rows, count) : count, true};
    remark(&answer);
}
