#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "daemon/timer.h"

/* Writes the prefix and 1 to 16 hexadecimal digits. The name is to be unique, not secret. */
static inline void random_name(const char *prefix, int digits, char *name, size_t size) {
    uint64_t bits;

    if (getrandom(&bits, sizeof(bits), GRND_INSECURE) != sizeof(bits))
        bits = now_usec() * UINT64_C(0x9e3779b97f4a7c15);
    snprintf(name, size, "%s%0*" PRIx64, prefix, digits, bits >> (64 - 4 * digits));
}
