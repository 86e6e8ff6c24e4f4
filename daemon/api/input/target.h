#pragma once

#include <stddef.h>

#include "daemon/api/limits.h"
#include "lib/util/error.h"

#define SEGMENTS_MAX 8

typedef struct Parameter {
    const char *name;
    const char *value; /* "" when there was no '=' */
} Parameter;

/* A request's path and query. They are split first and decoded after, so an escaped '/' or '&' stays
 * part of its name. libmicrohttpd's own decoding does the reverse, and cuts a value short at "%00". */
typedef struct Target {
    char *storage;
    const char *segments[SEGMENTS_MAX];
    size_t n_segments;
    Parameter parameters[PARAMETERS_MAX];
    size_t n_parameters;
} Target;

/* Fails with "bad-request" or "target-too-long". */
int target_parse(const char *text, Target *ret, Error *error);
void target_done(Target *target);
