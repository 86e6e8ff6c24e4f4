#pragma once

/* For asking the kernel what it can do, with a program of a few instructions. */

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "lib/util/macros.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

#define INSN(...) ((struct bpf_insn){.code = __VA_ARGS__})
#define MOVE(reg, value) INSN(BPF_ALU64 | BPF_MOV, .dst_reg = (reg), .imm = (value))
#define CALL(kind, id) INSN(BPF_JMP | BPF_CALL, .src_reg = (kind), .imm = (id))
#define RETURN_0 MOVE(BPF_REG_0, 0), INSN(BPF_JMP | BPF_EXIT)

typedef struct btf Btf;
DEFINE_CLEANUP(Btf, btf__free)

/* Sets errno when it does not. */
static inline bool program_loads(enum bpf_prog_type type, const struct bpf_insn *code, size_t count,
                                 struct bpf_prog_load_opts *options) {
    AUTO_CLOSE const int fd = bpf_prog_load(type, "pmusys_feature", "GPL", code, count, options);
    return fd >= 0;
}
