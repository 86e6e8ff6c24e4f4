#pragma once

/* A return probe swaps the return address on the stack, which exceptions, Go and fibres do not survive. So a
 * function's region ends at plain probes on its returns, and on those of the code that it jumps to. */

#include "daemon/regions/binary.h"
#include "daemon/regions/places.h"

/* Adds the begin and the ends of the function at that address to the region. `debug` may be NULL. */
int exits_find(const Binary *binary, const Binary *debug, uint64_t entry, Region *region, Error *error);
