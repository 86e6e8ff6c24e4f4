#include "daemon/bpf/probe.h"

#include <malloc.h>

#include "daemon/bpf/skeleton.h"
#include "lib/events/cpus.h"
#include "lib/util/clock.h"

#define FLUSH_ATTEMPTS 32

/* The map keeps a counter alive for as long as the probe may have its address. */
static int set_counter(CounterSink *sink, unsigned index, unsigned cpu, int fd) {
    const Probe *probe = (const Probe *)sink;
    const int map = bpf_map__fd(probe->bpf->maps.counters);
    const uint32_t key = cpu * COUNTERS_MAX + index;

    __atomic_store_n(&probe_cpu_tail(probe, cpu)->events[index], 0, __ATOMIC_SEQ_CST);
    if (fd < 0) {
        bpf_map_delete_elem(map, &key);
        __atomic_fetch_add(&probe_cpu_tail(probe, cpu)->closings, UINT64_C(1) << 48, __ATOMIC_SEQ_CST);
        return 0;
    }

    const uint64_t arguments[] = {(uint64_t)fd, cpu, index};
    const int r = bpf_map_update_elem(map, &key, &fd, BPF_ANY);
    return r < 0 ? r : skeleton_run(probe->bpf->progs.pmusys_locate, arguments, ARRAY_SIZE(arguments));
}

static int keep_notification(void *userdata, void *data, size_t size UNUSED) {
    ((Probe *)userdata)->notified |= 1U << *(const Notification *)data;
    return 0;
}

/* An error is the only way to have libbpf stop after one record. */
static int keep_cgroup_event(void *userdata, void *data, size_t size UNUSED) {
    ((Probe *)userdata)->cgroup_event = *(const CgroupEvent *)data;
    return -EINTR;
}

int probe_load(Probe **ret, Error *error) {
    CLEANUP(probe_freep) Probe *probe = calloc(1, sizeof(Probe));
    if (!probe)
        return error_no_memory(error);
    probe->sink.set = set_counter;

    int r = cpus_possible(&probe->possible, error);
    if (r < 0)
        return r;
    probe->cpu_limit = cpus_limit(&probe->possible);
    if (probe->cpu_limit > CPUS_MAX)
        return error_set(error, E2BIG, "probe-failed", "pmusys takes CPU numbers below %d only", CPUS_MAX);
    r = skeleton_load(probe, error);
    if (r == 0)
        r = skeleton_measure_clock(probe, error);
    if (r < 0)
        return r;
    malloc_trim(0); /* the kernel's BTF took megabytes */

    const struct probe_bpf *bpf = probe->bpf;
    probe->notifications =
        ring_buffer__new(bpf_map__fd(bpf->maps.notifications), keep_notification, probe, NULL);
    probe->cgroup_events =
        ring_buffer__new(bpf_map__fd(bpf->maps.cgroup_events), keep_cgroup_event, probe, NULL);
    if (!probe->notifications || !probe->cgroup_events)
        return probe_error(error, errno, "map the probe's rings");

    probe->config->generation = GENERATION_FIRST;
    for (unsigned cpu = 0; cpu < probe->cpu_limit; cpu++) {
        probe->config->cpu_profiles[cpu] = CALIBRATION_BIT;
        probe_cpu(probe, cpu)->generation = GENERATION_FIRST;
    }
    *ret = TAKE_PTR(probe);
    return 0;
}

void probe_free(Probe *probe) {
    ring_buffer__free(probe->notifications);
    ring_buffer__free(probe->cgroup_events);
    skeleton_unload(probe);
    id_list_done(&probe->possible);
    free(probe);
}

CounterSink *probe_sink(Probe *probe) {
    return &probe->sink;
}

unsigned probe_cpu_limit(const Probe *probe) {
    return probe->cpu_limit;
}

bool probe_can_read_kernel(const Probe *probe) {
    return probe->features.can_read_kernel;
}

bool probe_sees_counters_run(const Probe *probe) {
    return probe->features.can_read_times || (probe->features.can_cast && probe->features.can_read_kernel);
}

bool probe_can_split_waits(const Probe *probe) {
    return probe->features.has_run_delay;
}

uint64_t probe_bytes(const Probe *probe) {
    const struct bpf_map *map;
    uint64_t bytes = 0;

    bpf_object__for_each_map(map, probe->bpf->obj) {
        const enum bpf_map_type type = bpf_map__type(map);
        const uint64_t each =
            type == BPF_MAP_TYPE_HASH ? HASH_BUCKET_BYTES : MAX(bpf_map__value_size(map), 1);
        bytes += bpf_map__max_entries(map) * each;
    }
    return bytes;
}

uint64_t probe_now_ns(const Probe *probe) {
    return monotonic_ns() + (uint64_t)probe->clock_offset_ns;
}

ProbeWork probe_work(const Probe *probe) {
    const ProbeStats *stats = &probe->bpf->bss->probe_stats;
    ProbeWork work = {.recordings = stats->recordings,
                      .recording_ns = stats->recording_ns,
                      .windows = stats->windows,
                      .gave_way = stats->gave_way};

    for (unsigned cpu = 0; cpu < probe->cpu_limit; cpu++) {
        const CpuHead *head = probe_cpu(probe, cpu);
        work.calls += head->calls;
        work.switches.count += head->switches.count;
        work.switches.timed += head->switches.timed;
        work.switches.timed_ns += head->switches.timed_ns;
    }
    return work;
}

uint64_t probe_misses(const Probe *probe) {
    const struct bpf_program *const programs[] = {
        probe->hot[HOT_ENTER].program,
        probe->hot[HOT_EXIT].program,
        probe->hot[HOT_SWITCH].program,
        probe->bpf->progs.pmusys_fork,
        probe->traps ? probe->traps->progs.pmusys_begin : NULL,
        probe->traps ? probe->traps->progs.pmusys_end : NULL,
    };
    uint64_t misses = probe->bpf->bss->probe_stats.no_memory;

    for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);
        if (programs[i] && bpf_obj_get_info_by_fd(bpf_program__fd(programs[i]), &info, &size) == 0)
            misses += info.recursion_misses;
    }
    return misses;
}

void probe_flush(Probe *probe, unsigned profile, bool starting) {
    for (size_t i = 0; i < probe->possible.count; i++) {
        const uint32_t cpu = probe->possible.items[i];
        const bool is_its_own = probe->config->cpu_profiles[cpu] >> profile & 1;
        if (!is_its_own || !(starting || probe_cpu(probe, cpu)->running >> profile & 1))
            continue;

        /* It fails on a CPU that is offline, and asks for another go when it has interrupted the probe. */
        LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
        for (unsigned attempt = 0; attempt < FLUSH_ATTEMPTS; attempt++)
            if (bpf_prog_test_run_opts(bpf_program__fd(probe->bpf->progs.pmusys_flush), &run) < 0 ||
                run.retval == 0)
                break;
    }
}

int probe_notification_fd(const Probe *probe) {
    return ring_buffer__epoll_fd(probe->notifications);
}

unsigned probe_take_notifications(Probe *probe) {
    probe->notified = 0;
    ring_buffer__consume(probe->notifications);
    return probe->notified;
}

int probe_cgroup_fd(const Probe *probe) {
    return ring_buffer__epoll_fd(probe->cgroup_events);
}

const CgroupEvent *probe_take_cgroup_event(Probe *probe) {
    return ring_buffer__consume(probe->cgroup_events) == -EINTR ? &probe->cgroup_event : NULL;
}

uint64_t probe_cgroups_missed(const Probe *probe) {
    return probe->bpf->bss->probe_stats.cgroups_missed;
}
