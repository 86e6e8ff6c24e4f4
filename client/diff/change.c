/* A figure is read in the same way from a report's own numbers and from each of its runs, so the first
 * is treated as one more run, numbered OVERALL. */
#include "client/diff/change.h"

#include <math.h>

#include "client/diff/sequential.h"
#include "client/diff/statistics.h"

#define OVERALL SIZE_MAX
/* Reports keep nine digits, so runs with no spread can differ by this much and yet be equal. */
#define ROUNDING 1e-7
/* The probe costs up to so many times its bias more, outside the window. */
#define OUTSIDE_WINDOW 6

typedef struct Sample {
    double overall;
    double *runs;
    size_t n_runs;
    bool near_bias;
} Sample;

const char *quantity_name(Quantity quantity) {
    static const char *const names[] = {
        [QUANTITY_CALLS] = "calls",
        [QUANTITY_MEAN] = "mean",
        [QUANTITY_TOTAL] = "total",
        [QUANTITY_ERRORS] = "errors",
    };
    return names[quantity];
}

static void sample_done(Sample *sample) {
    free(sample->runs);
}

static double total_in(const ReportValue *value, size_t run) {
    if (run == OVERALL)
        return value->total;
    return run < value->run_means.count ? value->run_totals.items[run] : NAN;
}

static double mean_in(const ReportValue *value, size_t run) {
    if (run == OVERALL)
        return value->mean;
    return run < value->run_means.count ? value->run_means.items[run] : NAN;
}

/* A report keeps no count for each run, but a total is the mean times the calls. The largest mean
 * suffers least from rounding. */
static double calls_in(const Report *report, const ReportRow *row, size_t run) {
    if (run == OVERALL)
        return row->calls;

    const double operations = report_operations(report);
    double calls = 0;
    double largest = 0;
    for (size_t i = 0; i < report->n_events; i++) {
        const double mean = mean_in(&row->values[i], run);
        if (fabs(mean) > largest) {
            largest = fabs(mean);
            calls = round(total_in(&row->values[i], run) / mean * operations) / operations;
        }
    }
    return calls;
}

static double errors_in(const Selection *selection, size_t run) {
    double errors = 0;

    for (size_t i = 0; i < selection->count; i++) {
        const ReportRow *row = selection->rows[i];
        errors += run == OVERALL                ? row->errors
                  : run < row->run_errors.count ? row->run_errors.items[run]
                                                : NAN;
    }
    return errors;
}

static bool is_of_event(Quantity quantity) {
    return quantity == QUANTITY_MEAN || quantity == QUANTITY_TOTAL;
}

static double figure_in(const Selection *selection, int event, Quantity quantity, size_t run) {
    if (quantity == QUANTITY_ERRORS)
        return errors_in(selection, run);

    double calls = 0;
    double total = 0;
    double weights = 0;
    double weighted = 0;
    bool measured = false;

    for (size_t i = 0; i < selection->count; i++) {
        const ReportRow *row = selection->rows[i];
        const double row_calls = calls_in(selection->report, row, run);
        calls += row_calls;
        if (quantity == QUANTITY_CALLS || isnan(total_in(&row->values[event], run)))
            continue;

        const double mean = mean_in(&row->values[event], run);
        const double weight = row_calls > 0 ? row_calls : row->calls;
        measured = true;
        total += total_in(&row->values[event], run);
        weights += isnan(mean) ? 0 : weight;
        weighted += isnan(mean) ? 0 : weight * mean;
    }

    if (quantity == QUANTITY_CALLS)
        return calls;
    if (quantity == QUANTITY_MEAN)
        return weights > 0 ? weighted / weights : NAN;
    return measured || calls == 0 ? total : NAN;
}

static size_t runs_of(const Selection *selection) {
    /* A row that a report lacks made no call in any of its runs. */
    size_t n_runs = selection->count == 0 ? report_runs(selection->report) : 0;

    for (size_t i = 0; i < selection->count; i++)
        for (size_t event = 0; event < selection->report->n_events; event++)
            n_runs = MAX(n_runs, selection->rows[i]->values[event].run_means.count);
    return n_runs;
}

static int sample_take(const Selection *selection, const char *name, Quantity quantity, Sample *sample) {
    const Report *report = selection->report;
    const int event = is_of_event(quantity) ? report_find_event(report, name) : -1;

    sample->overall = NAN;
    if ((is_of_event(quantity) && event < 0) || (selection->count == 0 && report->rows_omitted > 0))
        return 0;
    sample->overall = figure_in(selection, event, quantity, OVERALL);
    if (isnan(sample->overall))
        return 0;

    for (size_t i = 0; event >= 0 && i < selection->count; i++)
        sample->near_bias = (i == 0 || sample->near_bias) && selection->rows[i]->values[event].near_bias;

    const size_t n_runs = runs_of(selection);
    sample->runs = calloc(n_runs + 1, sizeof(*sample->runs));
    if (!sample->runs)
        return -ENOMEM;
    for (; sample->n_runs < n_runs; sample->n_runs++)
        sample->runs[sample->n_runs] = figure_in(selection, event, quantity, sample->n_runs);
    return 0;
}

static bool is_positive(const Sample *sample) {
    for (size_t i = 0; i < sample->n_runs; i++)
        if (sample->runs[i] <= 0)
            return false;
    return true;
}

static void take_logarithms(const Sample *sample) {
    for (size_t i = 0; i < sample->n_runs; i++)
        sample->runs[i] = log(sample->runs[i]);
}

static double bias_of(const Report *report, const char *name) {
    const int event = report_find_event(report, name);
    return event < 0 ? NAN : report->events[event].bias;
}

/* All runs of a report share its calibration, so their spread says nothing about the error in that. */
static bool is_within_bias(const Selection *sides, const char *event, Quantity quantity,
                           const Change *change) {
    if (!is_of_event(quantity))
        return false;

    double margin = fabs(bias_of(sides[AFTER].report, event) - bias_of(sides[BEFORE].report, event));
    if (quantity == QUANTITY_TOTAL)
        margin *= fmin(figure_in(&sides[BEFORE], -1, QUANTITY_CALLS, OVERALL),
                       figure_in(&sides[AFTER], -1, QUANTITY_CALLS, OVERALL));
    return fabs(change->after - change->before) < margin;
}

/* Of after - factor * before. `room` has a place for each pair. */
static Differences subtract(const Sample *before, const Sample *after, double factor, double *room) {
    size_t count = 0;

    for (size_t i = 0; i < MIN(before->n_runs, after->n_runs); i++) {
        room[count] = after->runs[i] - factor * before->runs[i];
        count += !isnan(room[count]);
    }
    return differences_of(room, count);
}

/* `margin` is how far off the difference may be, however many pairs there are. */
static int pairs_compare(const Gate *gate, const Sample *before, const Sample *after, double margin,
                         Change *ret) {
    AUTO_FREE double *room = calloc(before->n_runs + 1, sizeof(double));
    if (!room)
        return -ENOMEM;

    const Differences plain = subtract(before, after, 1, room);
    *ret = (Change){
        .before = before->overall,
        .after = after->overall,
        .noise = plain.error,
        .p = differences_p(&plain, margin),
        .near_bias = before->near_bias || after->near_bias,
    };
    if (!gate)
        return 0;

    /* At the limit these are as often above 0 as below, whatever the noise is like. */
    const Differences excess = subtract(before, after, 1 + copysign(gate->limit, ret->before), room);
    const double allowed = gate->limit * fabs(ret->before);
    ret->low = allowed + differences_low(&excess, gate->alarm_level) - margin;
    ret->high = allowed + differences_high(&excess, gate->pass_level) + margin;
    return 0;
}

static Change samples_compare(const Sample *before, const Sample *after) {
    Welch welch = welch_test(before->runs, before->n_runs, after->runs, after->n_runs);
    const double noise = welch.standard_error;
    /* A disturbance multiplies a cost. On logarithms, the costlier side's wider spread hides nothing. */
    if (is_positive(before) && is_positive(after)) {
        take_logarithms(before);
        take_logarithms(after);
        welch = welch_test(before->runs, before->n_runs, after->runs, after->n_runs);
    }

    return (Change){
        .before = before->overall,
        .after = after->overall,
        .noise = noise,
        .p = welch.p,
        .near_bias = before->near_bias || after->near_bias,
    };
}

int change_measure(const Design *design, const Selection sides[static SIDE_COUNT], const char *event,
                   Quantity quantity, Change *ret) {
    CLEANUP(sample_done) Sample before = {0};
    CLEANUP(sample_done) Sample after = {0};
    if (sample_take(&sides[BEFORE], event, quantity, &before) < 0 ||
        sample_take(&sides[AFTER], event, quantity, &after) < 0)
        return -ENOMEM;

    if (design->is_paired)
        return pairs_compare(design->gate, &before, &after, 0, ret);
    *ret = samples_compare(&before, &after);
    ret->within_bias = is_within_bias(sides, event, quantity, ret);
    ret->across_boots = design->lacks_boot_noise && is_of_event(quantity) && ret->noise > 0;
    return 0;
}

/* What was subtracted from the whole workload for the probe, and how far off that may be, for each call. */
typedef struct Deduction {
    double calls;
    double each;
    double error;
} Deduction;

/* Without `has_net`, only the bias is known of the probe's cost, and only the syscalls have runs. */
static int scope_take(const Report *report, const char *name, bool has_net, Sample *sample, Deduction *ret) {
    const int index = report_find_event(report, name);
    const ReportEvent *event = &report->events[index];
    const ReportValue *sum = &report->totals.values[index];
    const double bias = fmax(sum->raw_total - sum->total, 0);
    const double calls = fmax(report->totals.calls, 1 / report_operations(report));

    sample->overall = has_net ? event->net.total : event->scope_total - bias;
    *ret = (Deduction){calls, (event->scope_total - sample->overall) / calls,
                       (has_net ? event->net.error : OUTSIDE_WINDOW * bias) / calls};
    sample->n_runs = isnan(sample->overall) ? 0
                     : has_net              ? event->net.run_totals.count
                                            : sum->run_totals.count;
    sample->runs = calloc(sample->n_runs + 1, sizeof(*sample->runs));
    for (size_t i = 0; sample->runs && i < sample->n_runs; i++)
        sample->runs[i] =
            has_net ? event->net.run_totals.items[i]
                    : sample->overall * (sum->total > 0 ? sum->run_totals.items[i] / sum->total : 1);
    return sample->runs ? 0 : -ENOMEM;
}

int change_measure_scope(const Design *design, const Report *const reports[static SIDE_COUNT],
                         const char *event, Change *ret) {
    const bool has_net = reports[BEFORE]->has_scope_net && reports[AFTER]->has_scope_net;
    CLEANUP(sample_done) Sample before = {0};
    CLEANUP(sample_done) Sample after = {0};
    Deduction was;
    Deduction is;
    if (scope_take(reports[BEFORE], event, has_net, &before, &was) < 0 ||
        scope_take(reports[AFTER], event, has_net, &after, &is) < 0)
        return -ENOMEM;

    /* For the calls that both made, the error cancels, as far as the same was subtracted. */
    const double of_shared_calls = fmin(was.calls, is.calls) * fabs(is.each - was.each);
    const double of_other_calls = fabs(is.calls - was.calls) * (is.calls > was.calls ? is.error : was.error);
    if (design->is_paired)
        return pairs_compare(design->gate, &before, &after, of_other_calls, ret);

    const double margin = of_shared_calls + of_other_calls;
    /* All runs of a report share that error, so their spread is held against the rest of the difference. */
    const double difference = fabs(after.overall - before.overall);
    const Sample *lower = before.overall < after.overall ? &before : &after;
    for (size_t i = 0; i < lower->n_runs; i++)
        lower->runs[i] += fmin(margin, difference);

    *ret = samples_compare(&before, &after);
    ret->within_bias = difference < margin * (1 + ROUNDING);
    ret->across_boots = design->lacks_boot_noise && ret->noise > 0;
    return 0;
}

/* Half of the weight is shared out equally, and half by size. Otherwise the few rows that hold the cost would
 * pay in full for dozens that were called once. */
int changes_correct(Change *const *changes, const double *sizes, size_t count) {
    AUTO_FREE Hypothesis *tested = calloc(count + 1, sizeof(*tested));
    if (!tested)
        return -ENOMEM;

    size_t n_tested = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        /* What is the same in every run cannot raise an alarm, so the others need not pay for it. */
        if (!(changes[i]->p < 1))
            continue;
        tested[n_tested] = (Hypothesis){&changes[i]->p, sizes && isfinite(sizes[i]) ? fmax(sizes[i], 0) : 0};
        sum += tested[n_tested++].weight;
    }
    for (size_t i = 0; i < n_tested; i++)
        tested[i].weight = 1 / (double)n_tested + (sum > 0 ? tested[i].weight / sum : 0);
    holm_adjust(tested, n_tested);
    return 0;
}

double change_relative(const Change *change) {
    return change->after == change->before ? 0 : (change->after - change->before) / fabs(change->before);
}

static bool stands_out(const Change *change) {
    return change->p < ALARM_LEVEL && !change->within_bias && fabs(change_relative(change)) > ROUNDING;
}

bool change_is_untested(const Change *change) {
    return isnan(change->p) || (change->across_boots && stands_out(change));
}

bool change_is_real(const Change *change) {
    return !change->across_boots && stands_out(change);
}
