#pragma once

#include <stdint.h>

/* A number that stands for a path or a name in a row's key: FNV-1a, but never 0. */
static inline uint64_t identity_of(const char *text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash | 1;
}
