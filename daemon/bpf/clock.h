#pragma once

#include <stdint.h>

#include "lib/util/error.h"

/* The probe's times, and the kernel's start time of a task, are those of the initial time namespace.
 * Gives what to add to a monotonic_ns() of this process to get one of them. It never changes. */
int probe_clock_offset(int64_t *ret_ns, Error *error);
