#pragma once

/* Made-up history, for the tests and the benchmark. */

#include "daemon/history/archive.h"

#define MADE_UP_EVENTS (4 + TIME_COUNT)

/* Of the profile 'default' on a machine with a PMU. It ends the process when out of memory. */
Source made_up_source(const char *instance, const char *boot, const char *kernel);

/* An empty step of that source. */
void made_up_begin(Step *step, int64_t start_ms, int64_t length_ms);
/* Adds calls that each take `mean_ns` of CPU time. With a command, that is their caller. */
void made_up_calls(Step *step, const char *syscall, const char *comm, double calls, double mean_ns);
/* Fills a step as a busy host with a PMU would: 90 syscalls, 1,500 callers in 60 containers, 600 stacks. */
void made_up_busy(Step *step);
