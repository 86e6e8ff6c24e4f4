#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

#define PLACES_MAX 64

/* Where a uprobe goes, as offsets into the file. */
typedef struct Place {
    uint64_t offset;
    uint64_t semaphore_offset; /* of a USDT probe that has one; else 0 */
} Place;

#define bad_region(error, ...) error_set(error, EINVAL, "bad-region", __VA_ARGS__)

/* The places in a file where a region begins, or ends. Zero is empty. */
typedef struct Places {
    Place items[PLACES_MAX];
    size_t count;
    bool overflowed;
} Places;

/* Adds the place unless it is there already. */
void places_add(Places *places, Place place);
bool places_contain(const Places *places, uint64_t offset);
