#pragma once

#include "daemon/counters/perf.h"
#include "lib/events/event.h"

/* Questions to the PMU of one CPU (or PERF_THIS_THREAD), answered by trying. The kernel puts pinned
 * counters on a PMU in the order in which they were opened, so no trial displaces a running one. */

/* Fewer cycles or instructions than one reading of a counter takes. */
#define HARDWARE_LEAST_ADVANCE 50

/* Opens a pinned counter that is already running. Returns a descriptor, or a negative errno. */
int hardware_open(const Event *event, int cpu);
/* Likewise for one that overflows about `hz` times a second. It is disabled, and gives way to pinned ones. */
int hardware_open_sampling(const Event *event, int cpu, uint32_t hz);
/* Whether an errno of hardware_open() means that the CPU has no such event. */
bool hardware_lacks_event(int errnum);
/* The cause of that, and the way out. */
const char *hardware_lack_reason(const Event *event, int errnum, bool machine_has_pmu);
/* The cause of any other errno, and the way out. */
const char *hardware_failure_reason(int errnum);

/* Whether the events would fit on the PMU if nobody else used it: 1, 0 or a negative errno. */
int hardware_fits(const Event *const *events, size_t n_events, int cpu);
/* Whether the PMU takes a counter of cycles that then stands still, as under some hypervisors. */
bool hardware_is_frozen(int cpu);
/* How many general counters the calling thread's CPU has, and how many nobody has pinned. */
int hardware_count_counters(unsigned *ret_total, unsigned *ret_free);

/* What the NMI watchdog counts. */
extern const Event hardware_cycles;
extern const Event hardware_user_instructions;

#define HARDWARE_FROZEN_REASON \
    "the counter stands still: the hypervisor offers a PMU, but does not run it. See 'pmusys doctor'"
