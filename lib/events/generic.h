#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/util/macros.h"

/* The events that the kernel defines for every machine, under the names that perf gives them. */

#define CACHE_CONFIG(cache, operation, result) \
    ((uint64_t)(cache) | (uint64_t)(operation) << 8 | (uint64_t)(result) << 16)

/* What one PMU calls an event: perf_event_attr's type, config, config1 and config2. */
typedef struct EventCode {
    uint32_t type;
    uint64_t config[3];
} EventCode;

typedef struct GenericEvent {
    char name[32];
    const char *alias; /* or NULL */
    const char *kind;  /* "hardware", "software" or "cache" */
    char description[96];
    EventCode code;
} GenericEvent;

/* Goes through them all, from `*cursor` 0. Returns false at the end. */
bool generic_next(size_t *cursor, GenericEvent *ret);
/* Takes the spellings that perf does, in any letter case. */
bool generic_find(const char *name, EventCode *ret);
/* "r1a3" or "r0x1a3". */
bool generic_find_raw(const char *name, uint64_t *ret_config);

/* Whether the type is one that each CPU's PMU translates to a code of its own. */
static inline bool generic_is_hardware_type(uint32_t type) {
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}
