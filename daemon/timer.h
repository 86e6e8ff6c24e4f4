#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

#include "lib/util/clock.h"

#define USEC_PER_SECOND UINT64_C(1000000)

/* How late a timer may fire. */
#define TIMER_EXACT_USEC 1
#define TIMER_COARSE_USEC 100000

static inline uint64_t now_usec(void) {
    return monotonic_ns() / NS_PER_US;
}

static inline void timer_stop(sd_event_source *timer) {
    sd_event_source_set_enabled(timer, SD_EVENT_OFF);
}

/* Makes a one-shot timer that does not fire until it is started. */
static inline int timer_new(sd_event *loop, uint64_t accuracy_usec, sd_event_time_handler_t handler,
                            void *userdata, sd_event_source **ret) {
    return sd_event_add_time(loop, ret, CLOCK_MONOTONIC, UINT64_MAX, accuracy_usec, handler, userdata);
}

/* Counts from now, not from the start of the loop's turn, which may have been long. */
static inline void timer_start(sd_event_source *timer, uint64_t usec) {
    sd_event_source_set_time(timer, now_usec() + usec);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}
