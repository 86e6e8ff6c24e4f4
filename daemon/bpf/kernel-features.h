#pragma once

#include "lib/util/error.h"

#include <stdbool.h>

/* What the running kernel can do. Each is found by loading a small program that needs just that, never from a
 * version number, since distributions backport. */
typedef struct Features {
    bool can_read_kernel;        /* bpf_probe_read_kernel, which lockdown takes away */
    bool can_read_times;         /* of a counter */
    bool can_cast;               /* bpf_rdonly_cast */
    bool can_disable_preemption; /* bpf_preempt_disable, with global functions called under it */
    /* A tp_btf program on a syscall tracepoint can be preempted. The kernel then skips it for all other
     * threads on that CPU, so the probe uses the classic tracepoints, which run with preemption off. */
    bool preempts_syscall_programs;
    bool has_run_delay; /* CONFIG_SCHED_INFO */
    bool can_see_skips; /* a program can read bpf_prog_active; only looked for with the above */
} Features;

/* Fails with "no-btf". With no privileges, it finds nothing. */
int features_probe(Features *ret, Error *error);
