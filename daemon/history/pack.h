#pragma once

/* Making a step fit into so many bytes. The sums by syscall, the results and the account are always kept.
 * What gives way is the number of callers, histograms and stacks, and the precision of the rest. */

#include "daemon/history/codec.h"

/* Start with zero. */
typedef struct Packed {
    Buffer blobs[SECTIONS];
    size_t bytes;
} Packed;

void packed_done(Packed *packed);
/* `*grade` is how much was left out of the last such step, from 0, and is updated. The step is given the
 * fact that it was rounded. It may come out too large, if all that must be kept is. */
int step_pack(Step *step, Codec *codec, size_t allowance, unsigned *grade, Packed *ret);
/* Its keys alone, as a base for later steps. */
int step_pack_base(const Step *step, Codec *codec, Packed *ret);
