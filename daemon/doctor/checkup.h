#pragma once

#include "lib/util/json-writer.h"

/* The checks of `pmusys doctor`. Each writes {"name", "status", "detail", "fix"?}. */

typedef enum Finding {
    FINDING_OK,
    FINDING_WARNING, /* pmusys measures, but less than it could */
    FINDING_DENIED,  /* this user may not measure */
    FINDING_FAILED,  /* nobody can */
    FINDING_SKIPPED,
} Finding;

typedef struct Checkup {
    JsonWriter *writer;
    bool denied; /* by some check so far */
    bool failed;
} Checkup;

/* `fix` is NULL for FINDING_OK and FINDING_SKIPPED. */
PRINTF_LIKE(5, 6)
void checkup_report(Checkup *checkup, const char *name, Finding finding, const char *fix, const char *detail,
                    ...);

/* In this order. */
void check_system(Checkup *checkup);
void check_pmu(Checkup *checkup);
void check_probe(Checkup *checkup);
