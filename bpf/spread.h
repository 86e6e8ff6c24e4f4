#pragma once

/* Adding a sample's columns to what all CPUs share: their histograms, extremes and squares. */

#include "bpf/maps.h"

/* For the columns of the sample's group. */
#define FOR_EACH_PLACE(place, sample)                                                                \
    _Pragma("nounroll") for (__u64 place = 0; (place) < GROUP_COLUMNS && (place) < (sample)->places; \
                             (place)++)

GLOBAL int spread_widen(Spread *spread, __u64 value) {
    if (spread)
        spread_raise(spread, value);
    return 0;
}

static __always_inline void add_square(Spread *spread, __u64 value, __u64 weight) {
    __u64 size = square_size(value);
    if (!OUT_OF_RANGE(size, SQUARE_SUMS))
        __sync_fetch_and_add(&spread->squares[size], weight * square_of(value));
}

/* For a profile that thins. Its samples are rare, so they find every line cold, and each atomic addition
 * would wait for its own miss. Plain loads come first, whose misses overlap. */
GLOBAL int spreads_add_squares(const Sample *sample, Shared *shared, const Histograms *histograms) {
    if (!sample || !shared || !histograms)
        return 0;
    FOR_EACH_PLACE(place, sample) {
        __u64 bucket = histogram_bucket(sample->singles[place]);
        (void)READ_ONCE(shared->spreads[place].max);
        if (!OUT_OF_RANGE(bucket, HISTOGRAM_BUCKETS))
            (void)READ_ONCE(histograms->buckets[place][bucket]);
    }
    FOR_EACH_PLACE(place, sample)
        if (sample->singles[place] != SINGLE_MISSING && sample->column_raw[place] != 0)
            add_square(&shared->spreads[place], sample->column_raw[place], sample->weight);
    return 0;
}

static __always_inline void spreads_add(const Sample *sample, Shared *shared, Histograms *histograms) {
    FOR_EACH_PLACE(place, sample) {
        const __u64 value = sample->singles[place];
        Spread *spread = &shared->spreads[place];
        if (unlikely(value >= READ_ONCE(spread->max) || ~value > READ_ONCE(spread->min))) {
            if (value == SINGLE_MISSING)
                continue;
            spread_widen(spread, value);
        }
        __u64 bucket = histogram_bucket(sample->singles[place]);
        if (!OUT_OF_RANGE(bucket, HISTOGRAM_BUCKETS))
            __sync_fetch_and_add(&histograms->buckets[place][bucket], sample->weight);
    }
}
