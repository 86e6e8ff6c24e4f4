#pragma once

#include <stdint.h>
#include <string.h>

#include "lib/util/macros.h"

/* SplitMix64. A test starts from a fixed seed, so a failure repeats on every machine. */
typedef struct Random {
    uint64_t state;
} Random;

static inline uint64_t random_next(Random *random) {
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t random_below(Random *random, uint64_t limit) {
    return random_next(random) % limit;
}

/* Each number of bits is as likely as any other. */
static inline uint64_t random_any_size(Random *random) {
    const uint64_t shift = random_below(random, 64);
    return random_next(random) >> shift;
}

#define random_pick(random, array) ((array)[random_below(random, ARRAY_SIZE(array))])

/* Fills `text` with a string of any length that fits, from the alphabet's bytes; NULL is all but NUL. */
static inline void random_text(Random *random, const char *alphabet, char *text, size_t size) {
    const size_t length = random_below(random, size);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(alphabet ? alphabet[random_below(random, strlen(alphabet))]
                                  : 1 + (int)random_below(random, 255));
    text[length] = '\0';
}
