#pragma once

#include "daemon/bpf/probe.h"

/* The ring through which a profile's calls reach its reader. */
typedef struct TraceRing TraceRing;

/* Returns whether it wants another. */
typedef bool (*RecordHandler)(void *userdata, const TraceRecord *record);

/* `bytes` is a power of two. */
int trace_ring_new(Probe *probe, unsigned profile, uint32_t bytes, RecordHandler handler, void *userdata,
                   TraceRing **ret, Error *error);
/* Takes it away from the probe. What it holds can still be read, even after the probe is gone. */
void trace_ring_detach(TraceRing *ring);
void trace_ring_free(TraceRing *ring);

/* Returns whether the handler stopped it, rather than the ring running empty. */
bool trace_ring_read(TraceRing *ring);
