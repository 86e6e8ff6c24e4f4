#pragma once

#include "daemon/regions/places.h"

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

/* The binary ends at the first colon before which there is a file, or else at the first. Fails with
 * "bad-region". */
int region_syntax_parse(const char *text, RegionSyntax *ret, Error *error);
void region_syntax_done(RegionSyntax *syntax);
