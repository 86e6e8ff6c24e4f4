/* The probe's times, and the kernel's start time of a task, are those of the initial time namespace. Its
 * offset is measured, because /proc/self/timens_offsets is about the namespace of a process's children. On
 * Linux 6.1 a program that `unshare --time` runs is not in that one. */

#include "lib/util/clock.h"
#include "daemon/bpf/skeleton.h"

/* Each bounds the offset from both sides, though loosely if it was preempted. */
#define READINGS 16

/* *(__u64 *)context = bpf_ktime_get_ns(); return 0; */
static const struct bpf_insn read_clock[] = {
    {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_6, .src_reg = BPF_REG_1},
    {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
    {.code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_6, .src_reg = BPF_REG_0},
    {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = 0},
    {.code = BPF_JMP | BPF_EXIT},
};

int skeleton_measure_clock(Probe *probe, Error *error) {
    LIBBPF_OPTS(bpf_prog_load_opts, load, .prog_flags = BPF_F_SLEEPABLE);
    AUTO_CLOSE const int program = bpf_prog_load(BPF_PROG_TYPE_SYSCALL, "pmusys_clock", "GPL", read_clock,
                                                 ARRAY_SIZE(read_clock), &load);
    if (program < 0)
        return probe_error(error, -program, "read the probe's clock");

    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        int64_t kernel_ns = 0;
        LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &kernel_ns, .ctx_size_in = sizeof(kernel_ns));

        const int64_t before = (int64_t)monotonic_ns();
        const int r = bpf_prog_test_run_opts(program, &run);
        const int64_t after = (int64_t)monotonic_ns();
        if (r < 0)
            return probe_error(error, -r, "read the probe's clock");
        least = MAX(least, kernel_ns - after);
        most = MIN(most, kernel_ns - before);
    }
    probe->clock_offset_ns = least <= 0 && most >= 0 ? 0 : least + (most - least) / 2;
    return 0;
}
