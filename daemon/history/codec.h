#pragma once

/* A section of a step as a blob: one Zstandard frame, with a checksum, around
 *
 *   whether it is rounded, the histograms' shift, the size of the keys and that of the places
 *   keys      for each entry, its key's size and its key
 *   places    for each figure that is not 0, twice its distance from the last, plus 1 if it is negative; a 0
 *             ends the entry
 *   figures   the size of each, as a float whose precision goes by its place
 *
 * All numbers are unsigned LEB128. */

#include <zstd.h>

#include "daemon/history/step.h"

typedef struct Precision {
    bool is_rounded; /* buckets, bias and errors keep 5 bits. Counts and totals stay exact */
    unsigned shift;  /* a histogram's buckets are merged, 2^shift into one */
} Precision;

/* Start with zero. */
typedef struct Codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    Buffer plain;
} Codec;

void codec_done(Codec *codec);
/* Replaces `blob`. Returns 0 or -ENOMEM. */
int codec_encode(Codec *codec, Section section, size_t n_events, const Entry *const *entries, size_t count,
                 Precision precision, Buffer *blob);
/* Adds a blob, whose step had `n_events`, to `step`. Returns 0, -ENOMEM, or -EBADMSG if it is damaged. */
int codec_decode(Codec *codec, Section section, size_t n_events, const char *blob, size_t size,
                 const Fit *fit, Step *step);
