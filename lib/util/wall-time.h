#pragma once

/* Times by the wall clock, in ms since 1970. */

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

/* The year 2286, which still fits in a uint64_t of ns. */
#define TIME_MS_MAX INT64_C(10000000000000)

int64_t wall_time_now(void);

/* Whether it is meant as a time, and so is neither a mark nor a duration. */
bool wall_time_is_meant(const char *text);
/* "14:30", "14:30:10", "2026-12-31", "2026-12-31 14:30", or RFC 3339. With no zone it is local time. A time
 * of day is the first after `after_ms`, or if that is 0, the latest up to `now_ms`. Fails with "bad-value".
 */
int wall_time_parse(const char *text, int64_t now_ms, int64_t after_ms, int64_t *ret_ms, Error *error);
