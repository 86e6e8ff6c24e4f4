#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* In a time namespace this is not the clock of bpf_ktime_get_ns(). */
static inline uint64_t monotonic_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t realtime_ns(void) {
    return clock_ns(CLOCK_REALTIME);
}

static inline double ns_to_seconds(uint64_t ns) {
    return (double)ns / (double)NS_PER_SECOND;
}

typedef struct IsoTime {
    char text[32];
} IsoTime;

/* "2026-12-25T10:00:00.000Z" for a value of realtime_ns(). Returns `storage->text`. */
static inline const char *iso_time(uint64_t ns, IsoTime *storage) {
    const time_t seconds = (time_t)(ns / NS_PER_SECOND);
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);
    const size_t length = strftime(storage->text, sizeof(storage->text), "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(storage->text + length, sizeof(storage->text) - length, ".%03uZ",
             (unsigned)(ns / NS_PER_MS % 1000));
    return storage->text;
}
