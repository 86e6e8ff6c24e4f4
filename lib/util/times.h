#pragma once

/* The times that every profile has beside its events. They take no counter. */

#include <stdbool.h>
#include <strings.h>

/* In the order of a report. CPU, blocked and runnable time add up to the wall time. */
typedef enum Time {
    TIME_CPU,
    TIME_WALL,
    TIME_BLOCKED,
    TIME_RUNNABLE,
    TIME_COUNT,
} Time;

static inline const char *time_name(Time time) {
    static const char *const names[TIME_COUNT] = {"cpu-time", "wall-time", "blocked-time", "runnable-time"};
    return names[time];
}

/* TIME_COUNT for any other event. */
static inline Time time_find(const char *event) {
    Time time = 0;
    while (time < TIME_COUNT && strcasecmp(event, time_name(time)) != 0)
        time++;
    return time;
}

static inline bool time_is_wait(const char *event) {
    return time_find(event) == TIME_BLOCKED || time_find(event) == TIME_RUNNABLE;
}

/* Time off the CPU is known only inside calls and regions, so a thread or a scope has no total of these. */
static inline bool time_is_off_cpu(const char *event) {
    return time_find(event) == TIME_WALL || time_is_wait(event);
}
