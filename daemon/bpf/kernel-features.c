#include "daemon/bpf/kernel-features.h"

#include <string.h>
#include <sys/klog.h>
#include <sys/utsname.h>

#include "daemon/bpf/kernel-trial.h"
#include "lib/util/text.h"

/* See syslog(2). */
#define SYSLOG_ACTION_READ_ALL 3
#define SYSLOG_ACTION_SIZE_BUFFER 10

static bool can_read_kernel(void) {
    const struct bpf_insn code[] = {
        INSN(BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10),
        INSN(BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8),
        MOVE(BPF_REG_2, 8),
        MOVE(BPF_REG_3, 0),
        CALL(0, BPF_FUNC_probe_read_kernel),
        RETURN_0,
    };
    return program_loads(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code), NULL);
}

/* Some stable kernels, such as 6.12.122, have lost this helper. */
static bool can_read_times(void) {
    AUTO_CLOSE const int map =
        bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(int), sizeof(int), 1, NULL);
    const int32_t size = sizeof(struct bpf_perf_event_value);
    const struct bpf_insn code[] = {
        INSN(BPF_LD | BPF_IMM | BPF_DW, .dst_reg = BPF_REG_1, .src_reg = BPF_PSEUDO_MAP_FD, .imm = map),
        INSN(0),
        MOVE(BPF_REG_2, 0),
        INSN(BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_3, .src_reg = BPF_REG_10),
        INSN(BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_3, .imm = -size),
        MOVE(BPF_REG_4, size),
        CALL(0, BPF_FUNC_perf_event_read_value),
        RETURN_0,
    };
    return program_loads(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code), NULL);
}

/* Of the probe's program types, kprobes were the last to be allowed kfuncs. */
static bool can_cast(const Btf *kernel) {
    const struct bpf_insn code[] = {
        MOVE(BPF_REG_1, 0),
        MOVE(BPF_REG_2, btf__find_by_name_kind(kernel, "perf_event", BTF_KIND_STRUCT)),
        CALL(BPF_PSEUDO_KFUNC_CALL, btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC)),
        RETURN_0,
    };
    return code[2].imm > 0 && program_loads(BPF_PROG_TYPE_KPROBE, code, ARRAY_SIZE(code), NULL);
}

static bool can_disable_preemption(const Btf *kernel) {
    const struct bpf_insn code[] = {
        CALL(BPF_PSEUDO_KFUNC_CALL, btf__find_by_name_kind(kernel, "bpf_preempt_disable", BTF_KIND_FUNC)),
        CALL(BPF_PSEUDO_CALL, 3),
        CALL(BPF_PSEUDO_KFUNC_CALL, btf__find_by_name_kind(kernel, "bpf_preempt_enable", BTF_KIND_FUNC)),
        RETURN_0,
        RETURN_0, /* the global function */
    };
    CLEANUP(btf__freep) Btf *own = code[0].imm > 0 ? btf__new_empty() : NULL;
    if (!own)
        return false;

    const int prototype = btf__add_func_proto(own, btf__add_int(own, "int", sizeof(int), BTF_INT_SIGNED));
    const struct bpf_func_info functions[] = {
        {0, (uint32_t)btf__add_func(own, "caller", BTF_FUNC_GLOBAL, prototype)},
        {ARRAY_SIZE(code) - 2, (uint32_t)btf__add_func(own, "callee", BTF_FUNC_GLOBAL, prototype)},
    };
    if (btf__load_into_kernel(own) < 0)
        return false;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_btf_fd = (uint32_t)btf__fd(own), .func_info = functions,
                .func_info_cnt = ARRAY_SIZE(functions), .func_info_rec_size = sizeof(functions[0]));
    return program_loads(BPF_PROG_TYPE_KPROBE, code, ARRAY_SIZE(code), &options);
}

/* The kernel stopped turning preemption off around these programs when it let them sleep. */
static bool tracepoint_programs_may_sleep(void) {
    const struct bpf_insn code[] = {RETURN_0};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);
    return program_loads(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code), &options);
}

/* Only the log says which model is in force: a kernel may ignore preempt= on its command line. Where the log
 * cannot be read, or no longer has the line, the safe answer is yes. */
static bool kernel_may_preempt(void) {
    static const char prefix[] = "Dynamic Preempt: ";
    struct utsname names;

    if (uname(&names) == 0 && !strstr(names.version, "PREEMPT"))
        return false;
    const int size = klogctl(SYSLOG_ACTION_SIZE_BUFFER, NULL, 0);
    AUTO_FREE char *log = size > 0 ? calloc((size_t)size + 1, 1) : NULL;
    if (!log || klogctl(SYSLOG_ACTION_READ_ALL, log, size) < 0)
        return true;

    const char *model = "";
    for (const char *line = log; (line = strstr(line, prefix)); line = model)
        model = line + strlen(prefix);
    return !text_after_prefix(model, "none") && !text_after_prefix(model, "voluntary");
}

/* It takes CONFIG_KALLSYMS_ALL. */
static bool can_see_skips(const Btf *kernel) {
    const struct bpf_insn code[] = {
        INSN(BPF_LD | BPF_IMM | BPF_DW, .dst_reg = BPF_REG_1, .src_reg = BPF_PSEUDO_BTF_ID,
             .imm = btf__find_by_name_kind(kernel, "bpf_prog_active", BTF_KIND_VAR)),
        INSN(0),
        RETURN_0,
    };
    return code[0].imm > 0 && program_loads(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code), NULL);
}

/* Without CONFIG_SCHED_INFO the structure is empty. */
static bool has_run_delay(const Btf *kernel) {
    const int id = btf__find_by_name_kind(kernel, "sched_info", BTF_KIND_STRUCT);
    return id > 0 && btf_vlen(btf__type_by_id(kernel, (uint32_t)id)) > 0;
}

int features_probe(Features *ret, Error *error) {
    CLEANUP(btf__freep) Btf *kernel = btf__parse_raw(KERNEL_BTF);
    if (!kernel)
        return error_set(error, errno, "no-btf",
                         "cannot read " KERNEL_BTF ": %s. pmusys needs a kernel built with "
                         "CONFIG_DEBUG_INFO_BTF=y, as Debian's are, and /sys mounted.",
                         strerror(errno));

    *ret = (Features){
        .can_read_kernel = can_read_kernel(),
        .has_run_delay = has_run_delay(kernel),
        .can_read_times = can_read_times(),
        .can_cast = can_cast(kernel),
        .can_disable_preemption = can_disable_preemption(kernel),
        .preempts_syscall_programs = tracepoint_programs_may_sleep() && kernel_may_preempt(),
    };
    ret->can_see_skips = ret->preempts_syscall_programs && can_see_skips(kernel);
    return 0;
}
