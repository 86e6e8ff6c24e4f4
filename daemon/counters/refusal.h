#pragma once

#include "daemon/counters/counter.h"

typedef enum Shortage {
    SHORTAGE_HARDWARE,
    SHORTAGE_POOL,
    SHORTAGE_MEMBERS, /* of their part of the pool */
} Shortage;

/* Fails with -EBUSY ("no-counter"), and names what stands in the way, as far as the claim's owner may know.
 * `name` is the claim's for the event; a shared counter may have another. */
int refuse_claim(Counter *const counters[static COUNTER_POOL_SIZE], const Claim *claim, const char *name,
                 Shortage shortage, Error *error);
