#pragma once

/* What a profile weighs stacks by, beside the timer. */

#include "daemon/bpf/stack-ring.h"

#define TIMER_EVENT_NAME "cpu-clock"

typedef enum StackEventKind {
    STACK_EVENT_NONE,
    STACK_EVENT_SLEEPS,
    STACK_EVENT_OVERFLOWS,
} StackEventKind;

/* Zero is none. */
typedef struct StackEvent {
    StackEventKind kind;
    bool leaves_spare; /* it may not take a CPU's last general counter */
    bool is_optional;  /* the timer will do if this cannot be sampled */
    EventList events;  /* one, for overflows */
} StackEvent;

bool stack_event_is_timer(const char *text);
/* NULL is none, and "auto" is cycles where a counter is free. Needs no privilege. */
int stack_event_parse(const char *text, StackEvent *ret, Error *error);
void stack_event_done(StackEvent *event);
/* NULL for none. */
const char *stack_event_name(const StackEvent *event);
const char *stack_event_unit(const StackEvent *event);

/* Has overflows on a CPU, about `hz` a second, run the sampler for a profile. Fails with "not-counted". */
int stack_event_open(const StackEvent *event, const Probe *probe, unsigned cpu, unsigned profile, uint32_t hz,
                     SampledEvent **ret, Error *error);
