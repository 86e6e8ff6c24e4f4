#pragma once

/* A section of a step as a blob: one Zstandard frame, with a checksum, around
 *
 *   its Rounding, the histograms' shift, the size of the keys and that of the places
 *   keys      for each entry, its key's size and its key
 *   places    for each figure that is not 0, twice its distance from the last, plus 1 if it is negative; a 0
 *             ends the entry
 *   figures   the size of each, as a float whose precision goes by its place
 *
 * All numbers are unsigned LEB128. A frame may have a prefix, in Zstandard's sense: the same section of a
 * base, uncompressed. A base is a step with keys alone, which the steps after it then need not spell out. */

#include <zstd.h>

#include "daemon/history/step.h"

/* Counts and CPU time are always exact. */
typedef enum Rounding {
    ROUND_NOTHING,
    ROUND_DETAILS, /* buckets, bias and errors keep 5 bits */
    ROUND_TOTALS,  /* the other events' totals keep 9, and bias is left out */
    ROUND_AWAY,    /* for a base: no figure is kept */
} Rounding;

typedef struct Precision {
    Rounding rounding;
    unsigned shift; /* a histogram's buckets are merged, 2^shift into one */
} Precision;

/* Start with zero. */
typedef struct Codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    Buffer plain;
    Buffer prefixes[SECTIONS]; /* of the base in use; empty with none */
} Codec;

void codec_done(Codec *codec);
/* Takes the prefixes from a base's blobs, one after another. Fails as codec_decode() does. */
int codec_set_base(Codec *codec, const Buffer *sections);
void codec_drop_prefixes(Codec *codec);
/* Replaces `blob`. Returns 0 or -ENOMEM. */
int codec_encode(Codec *codec, Section section, size_t n_events, const Entry *const *entries, size_t count,
                 Precision precision, Buffer *blob);
/* Adds a blob, whose step had `n_events`, to `step`. Returns 0, -ENOMEM, or -EBADMSG if it is damaged. */
int codec_decode(Codec *codec, Section section, size_t n_events, const char *blob, size_t size,
                 const Fit *fit, Step *step);
/* The same for the wanted sections of all of a step's blobs, one after another. */
int codec_decode_step(Codec *codec, const Buffer *sections, size_t n_events, unsigned wanted, const Fit *fit,
                      Step *step);
