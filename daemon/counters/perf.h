#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* The syscalls on counters. Unit tests link a model of a PMU in their place. */

#define PERF_THIS_THREAD (-1)

typedef struct PerfReading {
    uint64_t count;
    uint64_t time_enabled; /* ns */
    uint64_t time_running;
} PerfReading;

/* Counts all that runs on a CPU, or with PERF_THIS_THREAD the caller. `group` is a leader's descriptor, or
 * -1. Returns a descriptor, or a negative errno. */
int perf_open(const struct perf_event_attr *attr, int cpu, int group);
/* -EBUSY for a pinned counter that found no room on the PMU. Interrupts the counter's CPU. */
int perf_read(int fd, PerfReading *ret);
/* Frees the hardware counter at once, and sets `*fd` to -1. Does nothing to a negative one. */
void perf_close(int *fd);
