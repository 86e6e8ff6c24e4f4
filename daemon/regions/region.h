#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/error.h"

#define REGION_NAME_MAX 63
#define REGION_SITES_MAX 64

typedef enum RegionKind {
    REGION_FUNCTION, /* from each `begin` site to its return */
    REGION_PAIR,     /* from a `begin` site to an `end` site: source lines or USDT probes */
    REGION_KERNEL,   /* from the entry of `kernel_function` to its return */
} RegionKind;

/* Where a uprobe goes, as offsets into the file. */
typedef struct RegionSite {
    uint64_t offset;
    uint64_t semaphore_offset; /* of a USDT probe that has one; else 0 */
} RegionSite;

typedef struct Region {
    char name[REGION_NAME_MAX + 1];
    RegionKind kind;
    char *path;
    char *kernel_function;
    RegionSite begin[REGION_SITES_MAX];
    size_t n_begin;
    RegionSite end[REGION_SITES_MAX];
    size_t n_end;
    bool may_throw; /* a function of C++ or Rust: unwinding past a return probe aborts the program */
} Region;

/* Parses "NAME=BINARY:FUNCTION" and the other forms, and finds the code. Fails with "bad-region". */
int region_resolve(const char *text, Region *ret, Error *error);
void region_done(Region *region);
