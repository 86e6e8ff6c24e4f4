#pragma once

/* The probe's end of stack sampling: attaching its programs, and reading what they send. */

#include "bpf/shared/stacks.h"
#include "daemon/bpf/probe.h"

typedef struct StackRing StackRing;
typedef void (*StackVisitor)(void *userdata, const StackRecord *record);

int stack_ring_new(Probe *probe, StackVisitor visit, void *userdata, StackRing **ret, Error *error);
void stack_ring_free(StackRing *ring);
/* Readable when the ring is filling. */
int stack_ring_fd(const StackRing *ring);
/* Visits what is there, but no more than one ringful. */
void stack_ring_read(StackRing *ring);

/* Whether the profile gets the timers' samples, and its threads' sleeps. */
int stack_ring_subscribe(StackRing *ring, unsigned profile, bool timer, bool sleeps, Error *error);
bool stack_ring_is_current(const StackRing *ring, const StackRecord *record);

/* A perf event whose overflows run the sampler. */
typedef struct bpf_link SampledEvent;

/* Takes the descriptor over, whatever happens. `cookie` is TIMER_COOKIE or a profile's bit. */
int sampled_event_new(const Probe *probe, int fd, unsigned cookie, SampledEvent **ret);
/* Does nothing to NULL. */
void sampled_event_free(SampledEvent *event);

/* The weight of that CPU's samples from now on. */
void probe_set_timer_period(const Probe *probe, unsigned cpu, uint32_t ns);
TimerTicks probe_timer_ticks(const Probe *probe, unsigned cpu);

typedef struct CpuActivity {
    uint64_t calls;
    uint32_t idles;
} CpuActivity;

CpuActivity probe_cpu_activity(const Probe *probe, unsigned cpu);
bool probe_has_function(const Probe *probe, const char *name);
/* As the kernel prints it: "name", "name [module]", or the address if it knows none. It holds until the next
 * call. */
const char *probe_name_address(const Probe *probe, uint64_t address);
