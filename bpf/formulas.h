#pragma once

/* How a measured value enters the sums. The daemon needs the same buckets to read them. */

#include <stdbool.h>

#include "bpf/layout.h"

#define FORMULA static inline __attribute__((always_inline))

FORMULA __u64 epoch_bias(const Epoch *epoch, __u64 source, __u64 switches) {
    return epoch->bias[source] + epoch->switch_bias[source] * switches;
}

FORMULA __s64 net_count(__u64 raw, __u64 bias) {
    return (__s64)(raw - ((bias + (1U << BIAS_SHIFT) / 2) >> BIAS_SHIFT));
}

/* Which of a Spread's sums of squares takes a value. */
FORMULA __u64 square_size(__u64 value) {
    return __builtin_expect(value >> 16 == 0, 1) ? 0 : value >> 32 == 0 ? 1 : 2;
}

/* In the units of that sum. */
FORMULA __u64 square_of(__u64 value) {
    const __u64 size = square_size(value);
    if (size == 2)
        return (value >> SQUARE_SHIFT) * (value >> SQUARE_SHIFT);
    return value * value >> size * SQUARE_SHIFT;
}

FORMULA void raise_to(__u64 *place, __u64 value) {
    for (int attempt = 0; attempt < 3; attempt++) {
        const __u64 old = *(const volatile __u64 *)place;
        if (__builtin_expect(old >= value, 1) || __sync_val_compare_and_swap(place, old, value) == old)
            return;
    }
}

FORMULA void spread_raise(Spread *spread, __u64 value) {
    raise_to(&spread->max, value + 1);
    raise_to(&spread->min, ~value);
}

/* For a slot that has no histograms yet. */
FORMULA void slot_take_histograms(SlotInfo *info, ArenaHeader *header) {
    __sync_val_compare_and_swap(&info->histogram, 0, __sync_fetch_and_add(&header->histograms_taken, 1) + 1);
}

FORMULA __u32 slot_histograms(const SlotInfo *info) {
    const __u64 number = *(const volatile __u64 *)&info->histogram - 1;
    return number < HISTOGRAMS_MAX ? number : HISTOGRAMS_MAX;
}

/* For a value below 2^20. Halves it until it is below 16, in steps that are few for the usual values. */
FORMULA __u64 small_bucket(__u64 value) {
    __u64 bucket = 0;
    if (__builtin_expect(value > 255, 0)) {
        const __u64 shift = value > 65535 ? 12 : value > 4095 ? 8 : 4;
        value >>= shift;
        bucket = shift * 8;
    }
    const __u64 shift =
        (0x4444444433332210ULL >> ((value >> 2) & 60)) & 15; /* the lengths of 0 to 15 in bits */
    return bucket + shift * 8 + (value >> shift);
}

FORMULA __u64 histogram_bucket(__u64 value) {
    __u64 shift = 0;
    if (__builtin_expect(value >> 20 != 0, 0)) {
        if (value >> 42)
            return HISTOGRAM_BUCKETS - 1;
        shift = value >> 31 ? 24 : 13;
    }
    return shift * 8 + small_bucket(value >> shift);
}

/* Failed calls have a bucket for each errno. Those from 512, which the kernel means for itself and sometimes
 * leaks, follow 255; bucket 0 takes the rest. */
FORMULA __u32 errno_bucket(__u32 number) {
    if (number < 256)
        return number;
    return number >= 512 && number < 256 + HISTOGRAM_BUCKETS ? number - 256 : 0;
}

FORMULA bool is_failure(__u32 result) {
    return result != 0 && result != RESULT_INTERRUPTED;
}
