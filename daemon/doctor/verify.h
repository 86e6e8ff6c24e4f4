#pragma once

/* `pmusys doctor --verify`: what pmusys says of some loops, against what the same process counts by itself
 * with no probe. */

#include "daemon/doctor/subject.h"
#include "lib/util/json-writer.h"

#define LINES_MAX 48

/* One comparison. Figures are for one call, or NAN. */
typedef struct Line {
    const Loop *loop;
    const Loop *baseline; /* what is subtracted from the untraced figure */
    const char *event;
    double untraced;
    double measured;
    double bias_error;
    char obstacle[256]; /* why it could not be made, or empty */
} Line;

typedef struct Verification {
    Line lines[LINES_MAX];
    size_t count;
    double read_ns; /* what the probe takes to read one hardware counter */
} Verification;

/* verify.c */
int verify_run(Verification *ret, Error *error);
/* verdicts.c: {"ok", "machine", "lines"} */
void verdicts_write(const Verification *verification, JsonWriter *writer);
