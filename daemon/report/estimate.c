#include "daemon/report/estimate.h"

#include <math.h>

#include "daemon/bpf/sites.h"
#include "lib/util/macros.h"

/* Scaled weights that should cancel leave a trace behind. */
#define WEIGHT_DUST 1e-3
#define NORMAL_95 1.959964
/* A long interrupt in a virtual machine. */
#define UNSEEN_NS 100e3
#define EXACT_BUCKETS 16
#define BUCKETS_PER_OCTAVE 8

double row_finished(const Row *row) {
    return MAX(row->count.calls - row->count.in_flight - row->count.lost, 0);
}

bool row_is_sampled(const Row *row) {
    return row->sum.excess_weight > 0 || row->count.unchosen > 0;
}

double row_factor(const Row *row) {
    if (!row_is_sampled(row) || row->sum.weight <= 0)
        return 1;
    if (site_kind(row->key.site) == SITE_TIMESLICE)
        return row->sum.bytes > 0 ? row->count.runtime / row->sum.bytes : 1;
    return row_finished(row) / row->sum.weight;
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

double row_sampling_error(const Row *row, unsigned column) {
    const Column *own = &row->columns[column];
    const double weight = row->sum.weight;
    if (row->sum.excess_weight <= 0 || own->weight <= 0)
        return NAN;

    /* Kish's effective size: a few samples of great weight are few, however many light ones go with them. */
    const double coverage = MIN(own->weight / weight, 1);
    if (coverage * weight * weight / (row->sum.excess_weight + weight) < SAMPLES_FOR_INTERVAL)
        return NAN;

    const double mean = own->raw / own->weight;
    const double variance = MAX(own->squares / own->weight - mean * mean, 0);
    const double one_sample = row->sum.excess_weight / coverage / (weight * weight);

    /* Interrupts hit few calls, and can be several percent of a cheap call's total. Samples that caught none
     * look steadier than the calls are, so there is room for one more, at the row's usual rate a ns. */
    const Column *time = &row->columns[COLUMN_CPU_TIME];
    const double unseen = time->raw > 0 ? UNSEEN_NS * mean * time->weight / time->raw : 0;
    return NORMAL_95 * sqrt(variance * one_sample) + unseen * one_sample;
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
