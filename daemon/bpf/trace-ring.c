#include "daemon/bpf/trace-ring.h"

#include "daemon/bpf/skeleton.h"

struct TraceRing {
    Probe *probe; /* NULL once detached */
    unsigned profile;
    int fd;
    struct ring_buffer *reader;
    RecordHandler handler;
    void *userdata;
};

DEFINE_CLEANUP(TraceRing, trace_ring_free)

static int on_record(void *userdata, void *data, size_t size UNUSED) {
    const TraceRing *ring = userdata;
    return ring->handler(ring->userdata, data) ? 0 : -EINTR;
}

int trace_ring_new(Probe *probe, unsigned profile, uint32_t bytes, RecordHandler handler, void *userdata,
                   TraceRing **ret, Error *error) {
    const MapShape shape = {.name = "pmusys_trace", .type = BPF_MAP_TYPE_RINGBUF, .entries = bytes};

    CLEANUP(trace_ring_freep) TraceRing *ring = malloc(sizeof(TraceRing));
    if (!ring)
        return error_no_memory(error);
    *ring = (TraceRing){.profile = profile, .handler = handler, .userdata = userdata};
    ring->fd = inner_map_add(probe->bpf->maps.trace_rings, profile, &shape, error);
    if (ring->fd < 0)
        return ring->fd;
    ring->probe = probe;
    ring->reader = ring_buffer__new(ring->fd, on_record, ring, NULL);
    if (!ring->reader)
        return probe_error(error, errno, "map a trace's ring");
    *ret = TAKE_PTR(ring);
    return 0;
}

void trace_ring_detach(TraceRing *ring) {
    if (ring->probe)
        inner_map_remove(TAKE_PTR(ring->probe)->bpf->maps.trace_rings, ring->profile);
}

void trace_ring_free(TraceRing *ring) {
    trace_ring_detach(ring);
    ring_buffer__free(ring->reader);
    closep(&ring->fd);
    free(ring);
}

bool trace_ring_read(TraceRing *ring) {
    return ring_buffer__consume(ring->reader) == -EINTR;
}
