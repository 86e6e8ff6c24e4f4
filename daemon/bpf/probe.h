#pragma once

#include "bpf/shared/cpu.h"
#include "bpf/shared/messages.h"
#include "bpf/shared/stats.h"
#include "daemon/counters/counter-pool.h"

/* The loaded BPF programs and the maps that all profiles share. Nothing is pinned, so all of it goes with
 * the process, however that ends. */
typedef struct Probe Probe;

/* Fails with "not-permitted", "no-btf" or "probe-failed". */
int probe_load(Probe **ret, Error *error);
void probe_free(Probe *probe);
DEFINE_CLEANUP(Probe, probe_free)

CounterSink *probe_sink(Probe *probe);
/* One more than the highest possible CPU number. */
unsigned probe_cpu_limit(const Probe *probe);
/* Under lockdown it cannot, which rules out PID namespaces, descriptors and the count of other tracers. */
bool probe_can_read_kernel(const Probe *probe);
/* Whether the scheduler says how long a thread has waited for a CPU. */
bool probe_can_split_waits(const Probe *probe);
/* Without this, only the plain software events are valid. */
bool probe_sees_counters_run(const Probe *probe);
/* The size of the shared maps. */
uint64_t probe_bytes(const Probe *probe);
/* The time by the probe's clock, which a time namespace does not shift. */
uint64_t probe_now_ns(const Probe *probe);

/* The probe's work in all processes, since it was attached. */
typedef struct ProbeWork {
    uint64_t calls;
    Switches switches;
    uint64_t recordings; /* a sample of the measured calls, timed from the end of the window */
    uint64_t recording_ns;
    uint64_t gave_way;
    uint64_t windows; /* that count against the budget */
} ProbeWork;

ProbeWork probe_work(const Probe *probe);
/* Runs that the kernel skipped, and calls and passes for which it had no memory, in any scope. */
uint64_t probe_misses(const Probe *probe);

/* Has running threads add what they have spent so far to the sums, by an interrupt to each CPU that runs a
 * thread of the profile. With `starting`, to each of the profile's CPUs. */
void probe_flush(Probe *probe, unsigned profile, bool starting);

/* Readable when there are notifications. Taking them gives a bit for each kind. */
int probe_notification_fd(const Probe *probe);
unsigned probe_take_notifications(Probe *probe);
/* Readable when a cgroup was made or removed. Taking an event gives NULL when there are no more. */
int probe_cgroup_fd(const Probe *probe);
const CgroupEvent *probe_take_cgroup_event(Probe *probe);
uint64_t probe_cgroups_missed(const Probe *probe);
