#pragma once

/* Each step of a tier is the sum of the steps below it. A query takes the coarsest that fit its window. */

#include <stddef.h>
#include <stdint.h>

#define TIERS 4
#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define STEP_MS (10 * SECOND_MS)

typedef struct Tier {
    int64_t step_ms;
    int64_t kept_ms; /* of measuring, so that a wrong clock deletes nothing */
    /* What all profiles' steps may take. SQLite writes each byte twice, and a day has 200 MiB. */
    size_t step_bytes;
    double share; /* of the file */
} Tier;

static const Tier tiers[TIERS] = {
    {STEP_MS, 12 * HOUR_MS, 5850, 0.29},
    {MINUTE_MS, 3 * DAY_MS, 7200, 0.29},
    {10 * MINUTE_MS, 14 * DAY_MS, 18000, 0.35},
    {2 * HOUR_MS, 14 * DAY_MS, 24000, 0.07},
};
