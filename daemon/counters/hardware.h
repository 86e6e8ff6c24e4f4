#pragma once

#include "daemon/counters/perf.h"
#include "lib/events/event.h"

/* Questions to the PMU of one CPU (or PERF_THIS_THREAD), answered by trying. No trial on a CPU is pinned, and
 * the kernel takes flexible counters in the order in which they were opened, so none displaces another. */

/* Fewer cycles or instructions than one reading of a counter takes. */
#define HARDWARE_LEAST_ADVANCE 50

/* Opens a counter that is enabled, whether or not it finds room. Returns a descriptor, or a negative errno.
 */
int hardware_open(const Event *event, int cpu, bool pinned);
/* Likewise for one that overflows about `hz` times a second. It is disabled, and flexible. */
int hardware_open_sampling(const Event *event, int cpu, uint32_t hz);
/* Whether a counter that was just opened has found room. */
bool hardware_is_running(int fd);
/* Whether an errno of hardware_open() means that the CPU has no such event. */
bool hardware_lacks_event(int errnum);
/* The cause of that, and the way out. */
const char *hardware_lack_reason(const Event *event, int errnum, bool machine_has_pmu);
/* The cause of any other errno, and the way out. */
const char *hardware_failure_reason(int errnum);

/* Whether the events would fit on the PMU if nobody else used it, with a general counter to spare if that is
 * asked for: 1, 0 or a negative errno. */
int hardware_fits(const Event *const *events, size_t n_events, bool with_spare, int cpu);
/* Whether a general counter is free now. */
bool hardware_has_spare(int cpu);
/* Whether the PMU takes a counter of cycles that then stands still, as under some hypervisors. */
bool hardware_is_frozen(int cpu);
/* How many general counters the calling thread's CPU has, and how many nobody has pinned. */
int hardware_count_counters(unsigned *ret_total, unsigned *ret_free);

/* What the NMI watchdog counts. */
extern const Event hardware_cycles;
extern const Event hardware_user_instructions;

#define HARDWARE_FROZEN_REASON \
    "the counter stands still: the hypervisor offers a PMU, but does not run it. See 'pmusys doctor'"
