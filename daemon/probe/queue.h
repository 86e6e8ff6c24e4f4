#pragma once

/* The reading end of the CPUs' queues of samples. See bpf/queue.h. */

#include "daemon/probe/probe.h"

/* Returns 0, or a negative errno for a sample that it has not taken in. */
typedef int (*SampleTaker)(void *userdata, const Queued *sample);

/* The samples that each CPU's queue holds: a power of two. */
uint32_t queue_length(unsigned cpu_limit);

/* Hands over what has been queued so far, and returns how many that was. After a failure the rest stays. */
int queues_drain(Probe *probe, SampleTaker take, void *userdata);
/* For when no profile is adding to them. */
void queues_clear(Probe *probe);
