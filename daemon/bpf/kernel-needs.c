#include "daemon/bpf/kernel-needs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "daemon/bpf/kernel-trial.h"

typedef struct Need {
    bool (*is_met)(const Btf *kernel, const struct Need *need);
    const char *name; /* for the user */
    int number;       /* of a kind of program or map, a helper, or an argument */
    const char *type; /* in the kernel's BTF */
    const char *member;
} Need;

static bool has_program_type(UNUSED const Btf *kernel, const Need *need) {
    return libbpf_probe_bpf_prog_type((enum bpf_prog_type)need->number, NULL) != 0;
}

static bool has_map_type(UNUSED const Btf *kernel, const Need *need) {
    return libbpf_probe_bpf_map_type((enum bpf_map_type)need->number, NULL) != 0;
}

static bool has_helper(UNUSED const Btf *kernel, const Need *need) {
    return libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, (enum bpf_func_id)need->number, NULL) != 0;
}

static bool has_atomics(UNUSED const Btf *kernel, UNUSED const Need *need) {
    const struct bpf_insn code[] = {
        MOVE(BPF_REG_1, 0),
        INSN(BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .src_reg = BPF_REG_1, .off = -8),
        INSN(BPF_STX | BPF_ATOMIC | BPF_DW, .dst_reg = BPF_REG_10, .src_reg = BPF_REG_1, .off = -8,
             .imm = BPF_OR | BPF_FETCH),
        RETURN_0,
    };
    return program_loads(BPF_PROG_TYPE_SOCKET_FILTER, code, ARRAY_SIZE(code), NULL);
}

/* A tracepoint's type is a pointer to a function, whose first parameter is not one of its arguments. */
static bool has_tracepoint(const Btf *kernel, const Need *need) {
    const int id = btf__find_by_name_kind(kernel, need->type, BTF_KIND_TYPEDEF);
    if (id <= 0)
        return false;
    const struct btf_type *pointer = btf__type_by_id(kernel, btf__type_by_id(kernel, (uint32_t)id)->type);
    return btf_vlen(btf__type_by_id(kernel, pointer->type)) > need->number;
}

/* A member may be inside a nameless structure or union. */
static bool type_has_member(const Btf *kernel, const struct btf_type *type, const char *name) {
    for (unsigned i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        if (member->name_off ? strcmp(btf__name_by_offset(kernel, member->name_off), name) == 0
                             : type_has_member(kernel, btf__type_by_id(kernel, member->type), name))
            return true;
    }
    return false;
}

static bool has_member(const Btf *kernel, const Need *need) {
    const int id = btf__find_by_name_kind(kernel, need->type, BTF_KIND_STRUCT);
    return id > 0 && type_has_member(kernel, btf__type_by_id(kernel, (uint32_t)id), need->member);
}

#define HELPER(function) \
    { has_helper, "bpf_" #function "()", .number = BPF_FUNC_##function }
#define TRACEPOINT(event) \
    { has_tracepoint, "the tracepoint " #event, .type = "btf_trace_" #event }

static const Need needs[] = {
    {has_program_type, "tracing programs (CONFIG_BPF_EVENTS)", .number = BPF_PROG_TYPE_PERF_EVENT},
    {has_map_type, "BPF ring buffers", .number = BPF_MAP_TYPE_RINGBUF},
    {has_atomics, .name = "BPF atomics that fetch"},
    HELPER(get_attach_cookie),
    HELPER(get_current_task_btf),
    HELPER(snprintf),
    HELPER(task_pt_regs),
    TRACEPOINT(sys_enter),
    TRACEPOINT(sys_exit),
    {has_tracepoint, "prev_state in the tracepoint sched_switch", 4, .type = "btf_trace_sched_switch"},
    {has_member, "BPF iterators over tasks", .type = "bpf_iter__task", .member = "task"},
    {has_member, "task_struct.__state", .type = "task_struct", .member = "__state"},
    {has_member, "cgroups (CONFIG_CGROUPS)", .type = "task_struct", .member = "cgroups"},
    {has_member, "seccomp (CONFIG_SECCOMP)", .type = "seccomp", .member = "mode"},
};

/* libbpf's probes take a refusal for a lack, so a kind of program that takes the same privileges is tried
 * first. */
static int check_permission(void) {
    const struct bpf_insn code[] = {RETURN_0};
    return program_loads(BPF_PROG_TYPE_PERF_EVENT, code, ARRAY_SIZE(code), NULL) || errno == EINVAL ? 0
                                                                                                    : -errno;
}

int kernel_list_lacks(Buffer *names) {
    const int r = check_permission();
    if (r == -ENOSYS) {
        buffer_add(names, "the bpf() syscall (CONFIG_BPF_SYSCALL)");
        return 1;
    }
    if (r < 0)
        return r;
    CLEANUP(btf__freep) Btf *kernel = btf__parse_raw(KERNEL_BTF);
    if (!kernel)
        return -errno;

    int count = 0;
    for (const Need *need = needs; need < needs + ARRAY_SIZE(needs); need++)
        if (!need->is_met(kernel, need))
            buffer_printf(names, "%s%s", count++ ? ", " : "", need->name);
    return names->failed ? -ENOMEM : count;
}
