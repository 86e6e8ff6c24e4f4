/* The floor: what any tracer of syscalls costs before it has done anything. */

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sys_enter")
int floor_enter(void) {
    return 0;
}

SEC("tp_btf/sys_exit")
int floor_exit(void) {
    return 0;
}

SEC("tracepoint/raw_syscalls/sys_enter")
int floor_enter_tp(void) {
    return 1;
}

SEC("tracepoint/raw_syscalls/sys_exit")
int floor_exit_tp(void) {
    return 1;
}
