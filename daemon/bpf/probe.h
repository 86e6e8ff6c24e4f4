#pragma once

#include <stdbool.h>

#include "bpf/layout.h"
#include "daemon/counters/counter-pool.h"
#include "lib/util/error.h"

/* The loaded BPF programs and the maps that all profiles share. Nothing is pinned, so all of it goes with
 * the process, however that ends. */
typedef struct Probe Probe;

/* Fails with "not-permitted", "no-btf" or "probe-failed". */
int probe_load(Probe **ret, Error *error);
int probe_attach(Probe *probe, Error *error);
void probe_free(Probe *probe);
DEFINE_CLEANUP(Probe, probe_free)

/* The probe reads this as it is written, but for periods: see arena_set_period(). Threads notice a change of
 * scope or epoch at probe_publish(). */
Config *probe_config(const Probe *probe);
void probe_publish(Probe *probe);
const Tally *probe_tally(const Probe *probe);
CounterSink *probe_sink(Probe *probe);

/* One more than the highest possible CPU number. */
unsigned probe_cpu_limit(const Probe *probe);
/* Under lockdown it cannot, which rules out PID namespaces, fdtype and the count of other tracers. */
bool probe_can_read_kernel(const Probe *probe);
/* The size of the shared maps. */
uint64_t probe_bytes(const Probe *probe);

/* Runs that the kernel skipped, and calls of threads for which it had no memory, in any scope. */
uint64_t probe_misses(const Probe *probe);
/* The calls and the switches that all processes have made since the probe was attached. */
uint64_t probe_calls(const Probe *probe);
Switches probe_switches(const Probe *probe);
/* The most handlers that any of the probe's three hot tracepoints has besides its own. */
unsigned probe_other_tracers(const Probe *probe);

/* Has running threads add what they have spent so far to the sums, by an interrupt to each CPU that runs a
 * thread of these profiles. With `starting`, to each of the profiles' CPUs. */
void probe_flush(Probe *probe, ProfileMask profiles, bool starting);

int probe_add_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id);
void probe_remove_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id);

/* Readable when the probe has rung. probe_take_bell() returns false when there are no more. */
int probe_bell_fd(const Probe *probe);
bool probe_take_bell(Probe *probe, Bell *ret);
