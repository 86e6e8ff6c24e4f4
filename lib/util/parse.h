#pragma once

#include "lib/util/error.h"
#include "lib/util/list.h"

/* Values as users type them. Each parser takes the whole text or fails with -EINVAL and "bad-value". */

#define MEASURE_AUTO 0U
#define MEASURE_ALL 1U
#define MEASURE_NONE UINT32_MAX
#define MEASURE_MAX 65535U

int parse_uint(const char *text, uint64_t min, uint64_t max, uint64_t *ret, Error *error);
int parse_bool(const char *text, bool *ret, Error *error);
/* "500ms", "10s", "5m", "1h30m"; a bare number is seconds. */
int parse_duration(const char *text, uint64_t *ret_ns, Error *error);
/* "256M", "1.5GiB", "500MB"; a bare number is bytes. As in systemd, each unit is 1,024 times the last. */
int parse_size(const char *text, uint64_t *ret, Error *error);
/* "0.5%" gives 0.005. */
int parse_percent(const char *text, double *ret, Error *error);
/* "auto", "all", or N for one call in N. */
int parse_measure(const char *text, uint32_t *ret, Error *error);
/* "EVENT=N", such as "cycles=50k" or "cpu-time=20us". The event is what stands before the last '='. */
int parse_threshold(const char *text, char **ret_event, uint64_t *ret_amount, Error *error);
/* These add to the list. Items are parted by commas or white space; CPUs may be ranges ("0-3,8"). */
int parse_pids(const char *text, IdList *list, Error *error);
int parse_cpus(const char *text, IdList *list, Error *error);
