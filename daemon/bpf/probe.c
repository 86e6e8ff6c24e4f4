#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/bpf/internal.h"
#include "daemon/bpf/sites.h"
#include "lib/events/cpus.h"

#define FLUSH_ATTEMPTS 32

CpuHead *probe_cpu(const Probe *probe, unsigned cpu) {
    return (CpuHead *)(probe->cpu_states + (size_t)cpu * CPU_STATE_SIZE);
}

CpuTail *probe_cpu_tail(const Probe *probe, unsigned cpu) {
    return (CpuTail *)(probe->cpu_states + (size_t)cpu * CPU_STATE_SIZE + CPU_TAIL_OFFSET);
}

/* The map keeps a counter alive for as long as the probe may have its address. */
static int set_counter(CounterSink *sink, unsigned index, unsigned cpu, int fd) {
    const Probe *probe = (const Probe *)sink;
    const int map = bpf_map__fd(probe->bpf->maps.counters);
    const uint32_t key = cpu * COUNTERS_MAX + index;

    __atomic_store_n(&probe_cpu_tail(probe, cpu)->events[index], 0, __ATOMIC_SEQ_CST);
    if (fd < 0) {
        bpf_map_delete_elem(map, &key);
        return 0;
    }

    const uint64_t arguments[] = {(uint64_t)fd, cpu, index};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
    const int r = bpf_map_update_elem(map, &key, &fd, BPF_ANY);
    if (r == 0) /* should this fail, the probe reads through the map */
        bpf_prog_test_run_opts(bpf_program__fd(probe->bpf->progs.pmusys_locate), &run);
    return r;
}

static size_t cpu_states_size(const Probe *probe) {
    return (size_t)probe_cpu_limit(probe) * CPU_STATE_SIZE;
}

/* An error is the only way to have libbpf stop after one record. */
static int keep_bell(void *userdata, void *data, size_t size UNUSED) {
    ((Probe *)userdata)->bell = *(const Bell *)data;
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
    if (probe_cpu_limit(probe) > CPUS_MAX)
        return error_set(error, E2BIG, "probe-failed", "pmusys takes CPU numbers below %d only", CPUS_MAX);
    r = skeleton_load(probe_cpu_limit(probe), &probe->bpf, error);
    if (r < 0)
        return r;
    malloc_trim(0); /* the kernel's BTF took megabytes */

    char *states = mmap(NULL, cpu_states_size(probe), PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(probe->bpf->maps.cpus), 0);
    if (states == MAP_FAILED)
        return probe_error(error, errno, "map the probe's state");
    probe->cpu_states = states;
    probe->bells = ring_buffer__new(bpf_map__fd(probe->bpf->maps.bells), keep_bell, probe, NULL);
    if (!probe->bells)
        return probe_error(error, errno, "map the probe's ring");

    Config *config = probe_config(probe);
    config->generation = GENERATION_FIRST;
    slots_init(config);
    for (unsigned cpu = 0; cpu < probe_cpu_limit(probe); cpu++) {
        config->cpu_profiles[cpu] = CALIBRATION_BIT;
        probe_cpu(probe, cpu)->generation = GENERATION_FIRST;
    }

    *ret = TAKE_PTR(probe);
    return 0;
}

int probe_attach(Probe *probe, Error *error) {
    struct probe_bpf *bpf = probe->bpf;
    /* Whatever a program relies on comes before it. */
    const struct {
        const struct bpf_program *program;
        struct bpf_link **link;
    } order[] = {
        {bpf->progs.pmusys_cg_move, &bpf->links.pmusys_cg_move},
        {bpf->progs.pmusys_cg_new, &bpf->links.pmusys_cg_new},
        {bpf->progs.pmusys_switch, &bpf->links.pmusys_switch},
        {bpf->progs.pmusys_fork, &bpf->links.pmusys_fork},
        {bpf->progs.pmusys_exit, &bpf->links.pmusys_exit},
        {bpf->progs.pmusys_enter, &bpf->links.pmusys_enter},
        {bpf->progs.pmusys_seed, &bpf->links.pmusys_seed},
        {bpf->progs.pmusys_list, &bpf->links.pmusys_list},
    };

    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        *order[i].link = bpf_program__attach(order[i].program);
        if (!*order[i].link)
            return probe_error(error, errno, "attach the probe");
    }
    return 0;
}

void probe_free(Probe *probe) {
    ring_buffer__free(probe->bells);
    probe_bpf__destroy(probe->bpf);
    if (probe->cpu_states)
        munmap(probe->cpu_states, cpu_states_size(probe));
    id_list_done(&probe->possible);
    free(probe);
}

Config *probe_config(const Probe *probe) {
    return &probe->bpf->bss->config;
}

void probe_publish(Probe *probe) {
    for (unsigned cpu = 0; cpu < probe_cpu_limit(probe); cpu++)
        __atomic_fetch_add(&probe_cpu(probe, cpu)->generation, GENERATION_STEP, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&probe_config(probe)->generation, GENERATION_STEP, __ATOMIC_SEQ_CST);
}

const Tally *probe_tally(const Probe *probe) {
    return &probe->bpf->bss->tally;
}

CounterSink *probe_sink(Probe *probe) {
    return &probe->sink;
}

unsigned probe_cpu_limit(const Probe *probe) {
    return cpus_limit(&probe->possible);
}

bool probe_can_read_kernel(const Probe *probe) {
    return probe->bpf->rodata->can_read_kernel;
}

uint64_t probe_bytes(const Probe *probe) {
    const struct bpf_map *map;
    uint64_t bytes = 0;

    bpf_object__for_each_map(map, probe->bpf->obj) {
        const uint64_t entries = bpf_map__max_entries(map);
        if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
            bytes += entries;
        else if (bpf_map__type(map) == BPF_MAP_TYPE_HASH)
            bytes += entries * HASH_BUCKET_BYTES;
        else if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
            bytes += entries * bpf_map__value_size(map) * probe->possible.count;
        else
            bytes += entries * bpf_map__value_size(map);
    }
    return bytes;
}

uint64_t probe_misses(const Probe *probe) {
    const struct bpf_program *const programs[] = {
        probe->bpf->progs.pmusys_enter, probe->bpf->progs.pmusys_exit,  probe->bpf->progs.pmusys_switch,
        probe->bpf->progs.pmusys_fork,  probe->bpf->progs.pmusys_begin, probe->bpf->progs.pmusys_end,
    };
    uint64_t misses = probe_tally(probe)->no_storage;

    for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);
        if (bpf_obj_get_info_by_fd(bpf_program__fd(programs[i]), &info, &size) == 0)
            misses += info.recursion_misses;
    }
    return misses;
}

uint64_t probe_calls(const Probe *probe) {
    uint64_t calls = 0;

    for (size_t i = 0; i < probe->possible.count; i++)
        calls += probe_cpu(probe, probe->possible.items[i])->calls;
    return calls;
}

Switches probe_switches(const Probe *probe) {
    Switches sum = {0};

    for (size_t i = 0; i < probe->possible.count; i++) {
        const Switches *own = &probe_cpu(probe, probe->possible.items[i])->switches;
        sum.count += own->count;
        sum.timed += own->timed;
        sum.timed_ns += own->timed_ns;
    }
    return sum;
}

unsigned probe_other_tracers(const Probe *probe) {
    const struct bpf_link *const links[] = {probe->bpf->links.pmusys_enter, probe->bpf->links.pmusys_exit,
                                            probe->bpf->links.pmusys_switch};
    unsigned most = 1;

    for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
        const uint64_t fd = (uint64_t)bpf_link__fd(links[i]);
        LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &fd, .ctx_size_in = sizeof(fd));
        if (bpf_prog_test_run_opts(bpf_program__fd(probe->bpf->progs.pmusys_tracers), &run) == 0)
            most = MAX(most, run.retval);
    }
    return most - 1;
}

void probe_flush(Probe *probe, ProfileMask profiles, bool starting) {
    for (size_t i = 0; i < probe->possible.count; i++) {
        const uint32_t cpu = probe->possible.items[i];
        const CpuHead *state = probe_cpu(probe, cpu);
        const bool is_theirs = probe_config(probe)->cpu_profiles[cpu] & profiles;
        if (!is_theirs || !(starting || (state->running & profiles)))
            continue;

        /* It fails on a CPU that is offline, and asks for another go when it has interrupted the probe. */
        LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
        for (unsigned attempt = 0; attempt < FLUSH_ATTEMPTS; attempt++)
            if (bpf_prog_test_run_opts(bpf_program__fd(probe->bpf->progs.pmusys_flush), &run) < 0 ||
                run.retval == 0)
                break;
    }
}

int probe_add_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id) {
    const Target target = {.id = id, .profile = profile, .kind = kind};
    const uint8_t yes = 1;
    return bpf_map_update_elem(bpf_map__fd(probe->bpf->maps.targets), &target, &yes, BPF_ANY);
}

void probe_remove_target(Probe *probe, unsigned profile, TargetKind kind, uint64_t id) {
    const Target target = {.id = id, .profile = profile, .kind = kind};
    bpf_map_delete_elem(bpf_map__fd(probe->bpf->maps.targets), &target);
}

int probe_bell_fd(const Probe *probe) {
    return ring_buffer__epoll_fd(probe->bells);
}

bool probe_take_bell(Probe *probe, Bell *ret) {
    if (ring_buffer__consume(probe->bells) != -EINTR)
        return false;
    *ret = probe->bell;
    return true;
}
