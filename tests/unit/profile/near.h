#pragma once

#include <math.h>

#include "tests/unit/unit.h"

/* cmocka's own compares floats, not doubles. */
#define assert_near(value, expected, tolerance)                                     \
    do {                                                                            \
        const double value_ = (value);                                              \
        if (!(fabs(value_ - (expected)) <= (tolerance)))                            \
            fail_msg("%s is %.17g, not %.17g", #value, value_, (double)(expected)); \
    } while (0)
