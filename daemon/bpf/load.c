/* Loading the programs, with the features that the running kernel turns out to have. */

#include <string.h>

#include "daemon/bpf/internal.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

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
                     "cannot %s: %s. pmusys needs Linux 6.1 or later with BPF tracing. See 'pmusys doctor'; "
                     "with PMUSYS_DEBUG=1, pmusysd prints what the kernel said.",
                     what, strerror(errnum));
}

/* Lockdown takes the helper away. libbpf's own test for that goes by a message that has since changed. */
static bool kernel_can_be_read(void) {
    const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
        {.code = BPF_JMP | BPF_EXIT},
    };
    AUTO_CLOSE const int fd =
        bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, ARRAY_SIZE(code), NULL);
    return fd >= 0;
}

MapShape counts_shape(unsigned cpu_limit) {
    return (MapShape){"pmusys_counts",  BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE,
                      sizeof(uint32_t), sizeof(Counts),     COUNTS_INDEX(cpu_limit, 0)};
}

MapShape arena_shape(unsigned cpu_limit) {
    return (MapShape){"pmusys_arena",   BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE,
                      sizeof(uint32_t), ARENA_PAGE,         (uint32_t)(ARENA_SIZE(cpu_limit) / ARENA_PAGE)};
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

/* `states` must stay open until the programs are loaded. */
static int set_cpu_states(struct probe_bpf *bpf, int states, uint32_t cpu_mask) {
    struct bpf_program *const hot[] = {bpf->progs.pmusys_enter, bpf->progs.pmusys_exit,
                                       bpf->progs.pmusys_switch};

    bpf->rodata->cpu_mask = cpu_mask;
    int r = bpf_map__reuse_fd(bpf->maps.cpus, states);
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(hot); i++)
        r = fill_blanks(hot[i], states, cpu_mask);
    return r;
}

static int try_load(unsigned cpu_limit, bool use_kfuncs, struct probe_bpf **ret) {
    /* libbpf 1.1 crashes when its own template is resized. */
    const MapShape counts = counts_shape(cpu_limit);
    const MapShape arena = arena_shape(cpu_limit);
    AUTO_CLOSE const int counts_template = map_create(&counts);
    if (counts_template < 0)
        return -errno;
    AUTO_CLOSE const int arena_template = map_create(&arena);
    if (arena_template < 0)
        return -errno;
    uint32_t room = 1;
    while (room < cpu_limit)
        room *= 2;
    AUTO_CLOSE const int states = map_create(&(MapShape){"pmusys_cpus", BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE,
                                                         sizeof(uint32_t), room * CPU_STATE_SIZE, 1});
    if (states < 0)
        return -errno;
    struct probe_bpf *bpf = probe_bpf__open();
    if (!bpf)
        return -errno;

    bpf->rodata->can_disable_preemption = use_kfuncs;
    bpf->rodata->can_cast = use_kfuncs;
    bpf->rodata->cpu_limit = cpu_limit;
    bpf->rodata->can_read_kernel = kernel_can_be_read();
    bpf_map__set_max_entries(bpf->maps.counters, cpu_limit * COUNTERS_MAX);
    bpf_map__set_inner_map_fd(bpf->maps.count_tables, counts_template);
    bpf_map__set_inner_map_fd(bpf->maps.arenas, arena_template);
    /* The loader retries a program that fails with the verifier's log on, which takes many times longer. */
    if (use_kfuncs && !getenv("PMUSYS_DEBUG")) {
        static char small_log[256];
        struct bpf_program *program;
        bpf_object__for_each_program(program, bpf->obj)
            bpf_program__set_log_buf(program, small_log, sizeof(small_log));
    }

    int r = set_cpu_states(bpf, states, room - 1);
    if (r == 0)
        r = probe_bpf__load(bpf);
    if (r < 0) {
        probe_bpf__destroy(bpf);
        return r;
    }
    *ret = bpf;
    return 0;
}

int skeleton_load(unsigned cpu_limit, struct probe_bpf **ret, Error *error) {
    libbpf_set_print(print_libbpf);
    if (access(KERNEL_BTF, R_OK) < 0)
        return error_set(error, errno, "no-btf",
                         "cannot read " KERNEL_BTF ": %s. pmusys needs a kernel built with "
                         "CONFIG_DEBUG_INFO_BTF=y, as Debian's are, and /sys mounted.",
                         strerror(errno));

    /* Kernels that lack bpf_preempt_disable, or refuse to call a function under it, are also too old to
     * preempt a tracepoint's program. All that have it have bpf_rdonly_cast. */
    int r = try_load(cpu_limit, true, ret);
    if (r < 0 && r != -EPERM)
        r = try_load(cpu_limit, false, ret);
    return r < 0 ? probe_error(error, -r, "load the probe") : 0;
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
