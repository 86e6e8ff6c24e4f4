#include "daemon/report/estimate.h"

#include <math.h>

#include "daemon/bpf/sites.h"
#include "lib/util/macros.h"

/* Scaled weights that should cancel leave a trace behind. */
#define WEIGHT_DUST 1e-3
#define NORMAL_95 1.959964
/* Long calls that the timer missed come to under 2.8 of its periods, 94 times in 100. */
#define UNSEEN_TICKS 2
#define EXACT_BUCKETS 16
#define BUCKETS_PER_OCTAVE 8

double row_finished(const Row *row) {
    return MAX(row->count.calls - row->count.in_flight - row->count.lost, 0);
}

bool row_is_sampled(const Row *row) {
    return row->sum.excess_weight > 0 || row->count.unchosen > 0;
}

static double coverage_of(const Row *row, unsigned column) {
    return fmin(row->columns[column].weight / row->sum.weight, 1);
}

static double drawn_mean(const Row *row, unsigned column) {
    return row->columns[column].excess / (row->sum.excess_weight * coverage_of(row, column));
}

static double factor_for(double sum, double missing) {
    return sum > 0 && isfinite(missing) ? fmax(1 + missing / sum, 0) : 1;
}

void row_complete_drawn(Row *row, unsigned columns) {
    for (Column *column = row->columns; row->sum.weight > 0 && column < row->columns + columns; column++) {
        column->drawn.weight = column->weight * row->drawn.weight / row->sum.weight;
        column->drawn.lone = column->raw > 0 ? column->lone * column->drawn.raw / column->raw : 0;
    }
}

double row_shortfall(const Row *row) {
    if (!row_is_sampled(row) || row->sum.weight <= 0)
        return 0;
    if (site_kind(row->key.site) != SITE_TIMESLICE)
        return row_finished(row) - row->sum.weight;
    return row->sum.bytes > 0 ? (row->count.runtime / row->sum.bytes - 1) * row->sum.weight : 0;
}

static bool can_scale(const Row *row) {
    return row->drawn.weight > WEIGHT_DUST &&
           (row->sum.excess_weight > 0 || site_kind(row->key.site) == SITE_TIMESLICE);
}

Factors row_factors(const Row *row, unsigned columns) {
    const double missing = can_scale(row) ? row_shortfall(row) : 0;
    const bool is_uniform = missing == 0 || site_kind(row->key.site) == SITE_TIMESLICE;
    Factors factors = {.calls = factor_for(row->drawn.weight, missing)};

    factors.bytes =
        is_uniform ? factors.calls
                   : factor_for(row->drawn.bytes, missing * row->sum.excess_bytes / row->sum.excess_weight);
    for (unsigned i = 0; i < columns; i++)
        factors.columns[i] = is_uniform ? factors.calls
                                        : factor_for(row->columns[i].drawn.raw,
                                                     missing * coverage_of(row, i) * drawn_mean(row, i));
    return factors;
}

bool row_unclaimed(const Row *row, const Row *lifetime, unsigned columns, Row *ret) {
    const double missing = can_scale(row) ? 0 : fmax(row_shortfall(row), 0);

    *ret = (Row){.key = row->key, .sum.weight = missing};
    for (unsigned i = 0; missing > 0 && i < columns; i++)
        ret->columns[i].weight = missing * coverage_of(row, i);
    if (missing <= 0 || !lifetime || !can_scale(lifetime))
        return false;

    const double share = missing / lifetime->drawn.weight;
    ret->sum.switches = lifetime->drawn.switches * share;
    ret->sum.bytes = lifetime->drawn.bytes * share;
    ret->sum.runnable = lifetime->drawn.runnable * share;
    for (unsigned i = 0; i < columns; i++) {
        const Column *usual = &lifetime->columns[i];
        Column *own = &ret->columns[i];
        const double part = usual->weight > 0 ? share * coverage_of(row, i) / coverage_of(lifetime, i) : 0;
        own->raw = usual->drawn.raw * part;
        own->bias = usual->drawn.bias * part;
        own->lone = row->columns[i].raw > 0 ? row->columns[i].lone * own->raw / row->columns[i].raw : 0;
    }
    return true;
}

static Value read_value(const Row *row, unsigned column) {
    const Column *own = &row->columns[column];

    if (own->weight > WEIGHT_DUST) {
        const double scale = MAX(row->sum.weight / own->weight, 1);
        return (Value){
            .present = true,
            .total = (own->raw - own->bias) * scale,
            .mean = (own->raw - own->bias) / own->weight,
            .raw_total = own->raw * scale,
            .coverage = 1 / scale,
        };
    }
    /* Nothing is the true total of no calls. Of calls that nobody measured, it is not. */
    if (row->measured <= 0 && row->count.calls - row->count.in_flight <= WEIGHT_DUST)
        return (Value){.present = true, .mean = NAN, .coverage = NAN};
    return (Value){.total = NAN, .mean = NAN, .raw_total = NAN, .coverage = NAN};
}

/* The probe rounds each call's share of the bias, which leaves up to 1 ns a switch. */
static Value wait_value(const Row *row, bool blocked) {
    Value value = read_value(row, COLUMN_WALL_TIME);
    const Value cpu = read_value(row, COLUMN_CPU_TIME);
    if (!cpu.present ||
        cpu.coverage < value.coverage) /* passes with only their wall time are not like the others */
        return (Value){.total = NAN, .mean = NAN, .raw_total = NAN, .coverage = NAN};
    const double off_cpu = value.total - cpu.total;
    const double runnable = off_cpu - row->sum.runnable <= row->sum.switches ? off_cpu : row->sum.runnable;

    value.total = blocked ? off_cpu - runnable : runnable;
    value.raw_total = blocked ? value.total : value.raw_total - cpu.raw_total - (off_cpu - runnable);
    if (!isnan(value.mean))
        value.mean = value.total / row->sum.weight;
    return value;
}

Value row_value(const Row *row, unsigned column) {
    return column < SOURCES_MAX ? read_value(row, column) : wait_value(row, column == COLUMN_BLOCKED_TIME);
}

static double paired_net(const Column *column) {
    return column->weight > WEIGHT_DUST ? column->raw - column->bias - column->lone : NAN;
}

double row_ratio(const Row *row, unsigned numerator, unsigned denominator) {
    const double above = paired_net(&row->columns[numerator]);
    const double below = paired_net(&row->columns[denominator]);
    /* `lone` is a sum of rounded values, so two counters that were never valid together leave a remainder. */
    const bool overlap =
        row->columns[numerator].weight + row->columns[denominator].weight > row->sum.weight + WEIGHT_DUST ||
        row->columns[numerator].lone == 0 || row->columns[denominator].lone == 0;
    return overlap && above >= 0 && below > 0 ? above / below : NAN;
}

double row_sampling_error(const Row *row, unsigned column, double scope_ns) {
    const Column *own = &row->columns[column];
    const Column *time = &row->columns[COLUMN_CPU_TIME];
    const double weight = row->sum.weight;
    const double excess = row->sum.excess_weight;
    if (excess <= 0 || own->weight <= 0)
        return NAN;

    /* Kish's effective size: a few samples of great weight are few, however many light ones go with them. */
    const double coverage = coverage_of(row, column);
    const double tick_ns = row->sum.excess_timer / excess;
    if (coverage * weight * weight / (excess + weight) <
        (tick_ns > 0 ? SAMPLES_FOR_INTERVAL : SAMPLES_FOR_INTERVAL_UNTIMED))
        return NAN;

    /* Samples that caught no long call look steadier than the calls are. So there is room for more ticks, at
     * the row's usual rate a ns, in the share of the calls that went unmeasured, and within the scope's time.
     */
    const double variance = fmax(own->squares - own->excess * drawn_mean(row, column), 0);
    const double most_ns = fmax(scope_ns - time->raw, 0) / (NORMAL_95 * sqrt(UNSEEN_TICKS));
    const double tick = time->raw > 0 ? fmin(tick_ns, most_ns) * own->raw / time->raw : 0;
    const double unmeasured = fmax(1 - row->measured / weight, 0);
    return NORMAL_95 * sqrt(variance + UNSEEN_TICKS * unmeasured * tick * tick) / own->weight;
}

double timer_error(const Column *time, double period_ns) {
    const double tick = time->raw > 0 ? time->squares / time->raw : period_ns;
    return NORMAL_95 * sqrt(fmax(time->squares, 0) + UNSEEN_TICKS * tick * tick);
}

double bucket_low(unsigned bucket) {
    if (bucket < EXACT_BUCKETS)
        return bucket;
    const unsigned octave = bucket / BUCKETS_PER_OCTAVE - 1;
    return ldexp(BUCKETS_PER_OCTAVE + bucket % BUCKETS_PER_OCTAVE, (int)octave);
}

double histogram_quantile(const double weights[HISTOGRAM_BUCKETS], double share, double min, double max) {
    double total = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        total += weights[bucket];

    double wanted = total * share;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (weights[bucket] > 0 && weights[bucket] >= wanted) {
            const double low = MAX(bucket_low(bucket), min);
            const double high = MIN(bucket_low(bucket + 1) - 1, max);
            return low + MAX(high - low, 0) * wanted / weights[bucket];
        }
        wanted -= weights[bucket];
    }
    return NAN;
}
