#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/shared/regions.h"
#include "lib/util/error.h"

#define PLACES_MAX 64

/* Where a uprobe goes, as offsets into the file. */
typedef struct Place {
    uint64_t offset;
    uint64_t semaphore_offset; /* of a USDT probe that has one; else 0 */
    TrapKind trap;
    bool leaves; /* an end at which the pass is lost */
} Place;

#define bad_region(error, ...) error_set(error, EINVAL, "bad-region", __VA_ARGS__)

/* The places in a file where a region begins, or ends. Zero is empty. */
typedef struct Places {
    Place items[PLACES_MAX];
    size_t count;
    bool overflowed;
    const char *obstacle; /* why they cannot be used, or NULL */
} Places;

/* Adds the place unless it is there already. */
void places_add(Places *places, Place place);
bool places_contain(const Places *places, uint64_t offset);

#define REGION_NAME_MAX 63

typedef enum RegionKind {
    REGION_FUNCTION, /* from each place of `begin` to one of `end` at the same depth of the stack */
    REGION_PAIR,     /* from a place of `begin` to one of `end`: source lines or USDT probes */
    REGION_KERNEL,   /* from the entry of a kernel function to its return */
    REGION_PROGRAM,  /* a run of a BPF program */
} RegionKind;

/* A region whose code has been found. */
typedef struct Region {
    char name[REGION_NAME_MAX + 1];
    RegionKind kind;
    char *path;
    int fd;         /* of that file, or -1 */
    char *function; /* of the kernel; or a BPF program, as it was typed */
    Places begin;
    Places end;
    bool is_go;
    bool loops_to_entry;
} Region;
