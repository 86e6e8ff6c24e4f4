#pragma once

#include "daemon/regions/places.h"

#define REGION_NAME_MAX 63

typedef enum RegionKind {
    REGION_FUNCTION, /* from each place of `begin` to its return */
    REGION_PAIR,     /* from a place of `begin` to one of `end`: source lines or USDT probes */
    REGION_KERNEL,   /* from the entry of a kernel function to its return */
} RegionKind;

typedef enum PointKind {
    POINT_LINE,
    POINT_USDT,
} PointKind;

/* One end of a pair. */
typedef struct Point {
    PointKind kind;
    const char *file;
    int line;
    const char *provider;
    const char *probe;
} Point;

/* A region's text, taken apart. The strings point into `storage`. */
typedef struct RegionSyntax {
    char *storage;
    const char *name;
    RegionKind kind;
    const char *binary;
    const char *function; /* unless it is a pair */
    Point begin;
    Point end;
} RegionSyntax;

/* Opens no file. Fails with "bad-region". */
int region_syntax_parse(const char *text, RegionSyntax *ret, Error *error);
void region_syntax_done(RegionSyntax *syntax);
