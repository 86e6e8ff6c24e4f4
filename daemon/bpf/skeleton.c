#include "daemon/bpf/skeleton.h"

#include <string.h>
#include <sys/mman.h>

#include "daemon/bpf/kernel-needs.h"
#include "lib/events/machine.h"

/* Past this many threads the buckets alone would take 16 MiB. */
#define THREADS_MAX (1L << 20)
/* A quarter of a second at 1 kHz. */
#define STACK_RING_BYTES_A_CPU (64U << 10)
#define STACK_RING_BYTES_MAX (4U << 20)

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments) {
    return level != LIBBPF_DEBUG && getenv("PMUSYS_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

int probe_error(Error *error, int errnum, const char *what) {
    if (errnum == EPERM)
        return error_set(error, errnum, "not-permitted",
                         "cannot %s: %s. It takes root, or CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN. See "
                         "'pmusys doctor'.",
                         what, strerror(errnum));
    if (errnum == ENOMEM || errnum == EMFILE || errnum == ENFILE)
        return error_set(error, errnum, "no-resources", "cannot %s: %s", what, strerror(errnum));
    return error_set(error, errnum, "probe-failed",
                     "cannot %s: %s. See 'pmusys doctor'; with PMUSYS_DEBUG=1, pmusysd prints what the "
                     "kernel said.",
                     what, strerror(errnum));
}

MapShape counts_shape(unsigned cpu_limit) {
    return (MapShape){"pmusys_counts",  BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE,
                      sizeof(uint32_t), sizeof(Counts),     COUNTS_INDEX(cpu_limit, 0)};
}

MapShape stats_map_shape(unsigned cpu_limit) {
    return (MapShape){"pmusys_stats",   BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE,
                      sizeof(uint32_t), STATS_PAGE,         (uint32_t)(STATS_SIZE(cpu_limit) / STATS_PAGE)};
}

static int map_create(const MapShape *shape) {
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = shape->flags);

    return bpf_map_create(shape->type, shape->name, shape->key_size, shape->value_size, shape->entries,
                          &options);
}

/* Fills in the blanks of this_cpu_directly(). Fails unless it finds each once. */
static int fill_blanks(struct bpf_program *program, int states, uint32_t cpu_mask) {
    const size_t count = bpf_program__insn_cnt(program);
    unsigned addresses = 0;
    unsigned masks = 0;

    AUTO_FREE struct bpf_insn *code = reallocarray(NULL, count, sizeof(struct bpf_insn));
    if (!code)
        return -ENOMEM;
    memcpy(code, bpf_program__insns(program), count * sizeof(struct bpf_insn));
    for (struct bpf_insn *at = code; at < code + count; at++)
        if (at->imm == BLANK_CPU_STATES && at->code == (BPF_LD | BPF_IMM | BPF_DW)) {
            at->src_reg = BPF_PSEUDO_MAP_VALUE;
            at->imm = states;
            addresses++;
        } else if (at->imm == BLANK_CPU_MASK && at->code == (BPF_ALU64 | BPF_AND)) {
            at->imm = (int32_t)cpu_mask;
            masks++;
        }
    return addresses == 1 && masks == 1 ? bpf_program__set_insns(program, code, count) : -ENOEXEC;
}

static void choose_programs(Probe *probe) {
    const struct probe_bpf *bpf = probe->bpf;
    const Features *features = &probe->features;
    const bool is_classic[HOT_COUNT] = {features->preempts_syscall_programs,
                                        features->preempts_syscall_programs, features->can_see_skips};
    struct bpf_program *const programs[HOT_COUNT][2] = {
        {bpf->progs.pmusys_enter, bpf->progs.pmusys_enter_tp},
        {bpf->progs.pmusys_exit, bpf->progs.pmusys_exit_tp},
        {bpf->progs.pmusys_switch, bpf->progs.pmusys_switch_tp},
    };

    for (Hot hot = 0; hot < HOT_COUNT; hot++) {
        probe->hot[hot] = (HotProgram){.program = programs[hot][is_classic[hot]], .event = -1};
        bpf_program__set_autoload(programs[hot][!is_classic[hot]], false);
    }
    bpf->rodata->can_disable_preemption = features->can_disable_preemption;
    bpf->rodata->can_read_times = features->can_read_times;
    bpf->rodata->can_cast = features->can_cast;
    bpf->rodata->can_read_kernel = features->can_read_kernel;
}

static size_t cpu_states_size(const Probe *probe) {
    return (size_t)probe->cpu_limit * CPU_STATE_SIZE;
}

static int load(Probe *probe) {
    const MapShape counts = counts_shape(probe->cpu_limit);
    const MapShape stats = stats_map_shape(probe->cpu_limit);
    uint32_t room = 1;
    long threads = THREADS_MAX;

    while (room < probe->cpu_limit)
        room *= 2;
    /* libbpf 1.1 crashes when its own template is resized. */
    AUTO_CLOSE const int counts_template = map_create(&counts);
    AUTO_CLOSE const int stats_template = counts_template < 0 ? -1 : map_create(&stats);
    AUTO_CLOSE const int states =
        stats_template < 0 ? -1
                           : map_create(&(MapShape){"pmusys_cpus", BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE,
                                                    sizeof(uint32_t), room * CPU_STATE_SIZE, 1});
    struct probe_bpf *bpf = probe->bpf = states < 0 ? NULL : probe_bpf__open();
    if (!bpf)
        return -errno;

    choose_programs(probe);
    bpf->rodata->cpu_limit = probe->cpu_limit;
    bpf->rodata->cpu_mask = room - 1;
    machine_read_number("/proc/sys/kernel/threads-max", &threads);
    bpf_map__set_max_entries(bpf->maps.threads, (uint32_t)MIN(threads, THREADS_MAX));
    bpf_map__set_max_entries(bpf->maps.counters, probe->cpu_limit * COUNTERS_MAX);
    bpf_map__set_max_entries(bpf->maps.stack_ring,
                             MIN(MAX(room, 8) * STACK_RING_BYTES_A_CPU, STACK_RING_BYTES_MAX));
    bpf_map__set_inner_map_fd(bpf->maps.count_tables, counts_template);
    bpf_map__set_inner_map_fd(bpf->maps.stats_maps, stats_template);

    int r = bpf_map__reuse_fd(bpf->maps.cpus, states);
    for (Hot hot = 0; r == 0 && hot < HOT_COUNT; hot++)
        r = fill_blanks(probe->hot[hot].program, states, room - 1);
    if (r == 0)
        r = probe_bpf__load(bpf);
    if (r < 0)
        return r;

    char *mapped = mmap(NULL, cpu_states_size(probe), PROT_READ | PROT_WRITE, MAP_SHARED, states, 0);
    if (mapped == MAP_FAILED)
        return -errno;
    probe->cpu_states = mapped;
    probe->config = &bpf->bss->config;
    return 0;
}

int skeleton_load(Probe *probe, Error *error) {
    libbpf_set_print(print_libbpf);
    int r = features_probe(&probe->features, error);
    if (r < 0)
        return r;
    r = load(probe);
    if (r >= 0)
        return 0;

    CLEANUP(buffer_done) Buffer lacks = {0};
    if (kernel_list_lacks(&lacks) > 0)
        return error_set(error, -r, "probe-failed",
                         "cannot load the probe: this kernel lacks %s. " KERNEL_ADVICE, buffer_text(&lacks));
    return probe_error(error, -r, "load the probe");
}

/* Another copy of the probe, which shares its maps, and will load none of its programs unless told to. */
static int open_copy(const Probe *probe, struct probe_bpf **ret) {
    struct probe_bpf *copy = *ret = probe_bpf__open();
    const struct bpf_map *original = NULL;
    struct bpf_program *program;
    struct bpf_map *map;
    int r = 0;
    if (!copy)
        return -errno;

    memcpy(copy->rodata, probe->bpf->rodata, sizeof(*copy->rodata));
    bpf_object__for_each_program(program, copy->obj)
        bpf_program__set_autoload(program, false);
    bpf_object__for_each_map(map, copy->obj) {
        original = bpf_object__next_map(probe->bpf->obj, original);
        if (map != copy->maps.rodata && r == 0)
            r = bpf_map__reuse_fd(map, bpf_map__fd(original));
    }
    return r;
}

int skeleton_load_traps(Probe *probe) {
    struct probe_bpf *copy;
    if (probe->traps)
        return 0;

    int r = open_copy(probe, &copy);
    if (r == 0 && copy) {
        bpf_program__set_autoload(copy->progs.pmusys_begin, true);
        bpf_program__set_autoload(copy->progs.pmusys_end, true);
        r = probe_bpf__load(copy);
    }
    if (r == 0)
        probe->traps = copy;
    else
        probe_bpf__destroy(copy);
    return r;
}

int skeleton_load_around(const Probe *probe, int target, const char *name, unsigned region,
                         struct probe_bpf **ret) {
    int r = open_copy(probe, ret);
    if (r < 0 || !*ret)
        return r;

    struct bpf_program *const programs[] = {(*ret)->progs.pmusys_run, (*ret)->progs.pmusys_ran};
    (*ret)->rodata->program_region = (uint8_t)region;
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(programs); i++) {
        bpf_program__set_autoload(programs[i], true);
        r = bpf_program__set_attach_target(programs[i], target, name);
    }
    return r < 0 ? r : probe_bpf__load(*ret);
}

void skeleton_unload(Probe *probe) {
    for (Hot hot = 0; hot < HOT_COUNT; hot++)
        bpf_link__destroy(probe->hot[hot].link);
    probe_bpf__destroy(probe->traps);
    probe_bpf__destroy(probe->bpf);
    if (probe->cpu_states)
        munmap(probe->cpu_states, cpu_states_size(probe));
}

void skeleton_publish(const Probe *probe) {
    for (unsigned cpu = 0; cpu < probe->cpu_limit; cpu++)
        __atomic_fetch_add(&probe_cpu(probe, cpu)->generation, GENERATION_STEP, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&probe->config->generation, GENERATION_STEP, __ATOMIC_SEQ_CST);
}

int skeleton_run(const struct bpf_program *program, const uint64_t *arguments, size_t count) {
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = count * sizeof(uint64_t));
    const int r = bpf_prog_test_run_opts(bpf_program__fd(program), &run);
    return r < 0 ? r : (int)run.retval;
}

int skeleton_request(const Probe *probe, Operation operation) {
    return skeleton_run(probe->bpf->progs.pmusys_request, &(uint64_t){operation}, 1);
}

int inner_map_add(const struct bpf_map *outer, uint32_t index, const MapShape *shape, Error *error) {
    AUTO_CLOSE int fd = map_create(shape);
    if (fd < 0 || bpf_map_update_elem(bpf_map__fd(outer), &index, &fd, BPF_ANY) < 0)
        return probe_error(error, errno, "make a profile's maps");
    return TAKE_FD(fd);
}

void inner_map_remove(const struct bpf_map *outer, uint32_t index) {
    bpf_map_delete_elem(bpf_map__fd(outer), &index);
}
