#include "daemon/bpf/stack-ring.h"

#include <bpf/btf.h>

#include "daemon/bpf/skeleton.h"

struct StackRing {
    Probe *probe;
    struct ring_buffer *buffer;
    StackVisitor visit;
    void *userdata;
    size_t bytes_left; /* to read at this go */
};

/* An error is the only way to have libbpf stop. */
static int on_record(void *userdata, void *data, size_t size) {
    StackRing *ring = userdata;

    ring->visit(ring->userdata, data);
    ring->bytes_left -= MIN(size, ring->bytes_left);
    return ring->bytes_left > 0 ? 0 : -EINTR;
}

int stack_ring_new(Probe *probe, StackVisitor visit, void *userdata, StackRing **ret, Error *error) {
    AUTO_FREE StackRing *ring = malloc(sizeof(StackRing));
    if (!ring)
        return error_no_memory(error);
    *ring = (StackRing){.probe = probe, .visit = visit, .userdata = userdata};
    ring->buffer = ring_buffer__new(bpf_map__fd(probe->bpf->maps.stack_ring), on_record, ring, NULL);
    if (!ring->buffer)
        return probe_error(error, errno, "map the probe's rings");
    *ret = TAKE_PTR(ring);
    return 0;
}

void stack_ring_free(StackRing *ring) {
    ring_buffer__free(ring->buffer);
    free(ring);
}

int stack_ring_fd(const StackRing *ring) {
    return ring_buffer__epoll_fd(ring->buffer);
}

void stack_ring_read(StackRing *ring) {
    ring->bytes_left = bpf_map__max_entries(ring->probe->bpf->maps.stack_ring);
    ring_buffer__consume(ring->buffer);
}

int stack_ring_subscribe(StackRing *ring, unsigned profile, bool timer, bool sleeps, Error *error) {
    ProbeConfig *config = ring->probe->config;
    struct probe_bpf *bpf = ring->probe->bpf;

    profile_mask_set(&config->takes_timer, profile, timer);
    profile_mask_set(&config->takes_sleeps, profile, sleeps);
    if (!config->takes_sleeps) {
        bpf_link__destroy(TAKE_PTR(bpf->links.pmusys_sleep));
        bpf_link__destroy(TAKE_PTR(bpf->links.pmusys_wake));
        return 0;
    }
    if (!bpf->links.pmusys_wake)
        bpf->links.pmusys_wake = bpf_program__attach(bpf->progs.pmusys_wake);
    if (bpf->links.pmusys_wake && !bpf->links.pmusys_sleep)
        bpf->links.pmusys_sleep = bpf_program__attach(bpf->progs.pmusys_sleep);
    return bpf->links.pmusys_sleep ? 0 : probe_error(error, errno, "follow sleeps");
}

bool stack_ring_is_current(const StackRing *ring, const StackRecord *record) {
    return record->serial == ring->probe->config->profiles[record->profile].serial;
}

int sampled_event_new(const Probe *probe, int fd, unsigned cookie, SampledEvent **ret) {
    LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);

    *ret = bpf_program__attach_perf_event_opts(probe->bpf->progs.pmusys_sample, fd, &options);
    if (*ret)
        return 0;
    closep(&fd);
    return -errno;
}

void sampled_event_free(SampledEvent *event) {
    bpf_link__destroy(event);
}

void probe_set_timer_period(const Probe *probe, unsigned cpu, uint32_t ns) {
    probe_cpu(probe, cpu)->timer_period_ns = ns;
}

TimerTicks probe_timer_ticks(const Probe *probe, unsigned cpu) {
    return probe_cpu(probe, cpu)->timer;
}

CpuActivity probe_cpu_activity(const Probe *probe, unsigned cpu) {
    return (CpuActivity){probe_cpu(probe, cpu)->calls, probe_cpu(probe, cpu)->idles};
}

bool probe_has_function(const Probe *probe, const char *name) {
    return btf__find_by_name_kind(bpf_object__btf(probe->bpf->obj), name, BTF_KIND_FUNC) > 0;
}

const char *probe_name_address(const Probe *probe, uint64_t address) {
    return skeleton_run(probe->bpf->progs.pmusys_name, &address, 1) > 0 ? probe->bpf->bss->symbol : "0x";
}
