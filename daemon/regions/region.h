#pragma once

#include "daemon/regions/syntax.h"

typedef struct Region {
    char name[REGION_NAME_MAX + 1];
    RegionKind kind;
    char *path;
    char *kernel_function;
    Places begin;
    Places end;
    bool may_throw; /* a function of C++ or Rust: unwinding past a return probe aborts the program */
} Region;

/* Parses "NAME=BINARY:FUNCTION" and the other forms, and finds the code. Fails with "bad-region". */
int region_resolve(const char *text, Region *ret, Error *error);
void region_done(Region *region);
