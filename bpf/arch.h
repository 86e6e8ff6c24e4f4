#pragma once

/* Where each architecture keeps a call's ABI, number and arguments. */

#include "bpf/kernel.h"

/* The registers that the thread had when it entered the kernel. */
#define USER_REGS(task) ((const struct pt_regs *)bpf_task_pt_regs((struct task_struct *)(task)))

#if defined(__TARGET_ARCH_x86)

#define X32_BIT 0x40000000U
#define TS_COMPAT 2

/* Also true for int 0x80 in a 64-bit program. */
static __always_inline bool in_compat_call(const struct task_struct *task) {
    return task->thread_info.status & TS_COMPAT;
}

static __always_inline __u32 call_number(const struct task_struct *task) {
    return (__u32)USER_REGS(task)->orig_ax;
}

static __always_inline void read_arguments(const struct task_struct *task, __u64 *ret) {
    const struct pt_regs *regs = USER_REGS(task);
    if (in_compat_call(task)) {
        ret[0] = (__u32)regs->bx;
        ret[1] = (__u32)regs->cx;
        ret[2] = (__u32)regs->dx;
        ret[3] = (__u32)regs->si;
        ret[4] = (__u32)regs->di;
        ret[5] = (__u32)regs->bp;
    } else {
        ret[0] = regs->di;
        ret[1] = regs->si;
        ret[2] = regs->dx;
        ret[3] = regs->r10;
        ret[4] = regs->r8;
        ret[5] = regs->r9;
    }
}

#define INSTRUCTION_POINTER(regs) ((regs)->ip)
/* What a call pushes, by which a function's stack is shallower after its return than at its entry. */
#define RETURN_ADDRESS_SIZE 4

#else

#define X32_BIT 0U
#define TIF_32BIT 22

static __always_inline bool in_compat_call(const struct task_struct *task) {
    return task->thread_info.flags & (1UL << TIF_32BIT);
}

static __always_inline __u32 call_number(const struct task_struct *task) {
    return (__u32)USER_REGS(task)->syscallno;
}

static __always_inline void read_arguments(const struct task_struct *task, __u64 *ret) {
    const struct pt_regs *regs = USER_REGS(task);
    const __u64 width = in_compat_call(task) ? 0xffffffffULL : ~0ULL;
    ret[0] = regs->regs[0] & width;
    ret[1] = regs->regs[1] & width;
    ret[2] = regs->regs[2] & width;
    ret[3] = regs->regs[3] & width;
    ret[4] = regs->regs[4] & width;
    ret[5] = regs->regs[5] & width;
}

#define INSTRUCTION_POINTER(regs) ((regs)->pc)
#define RETURN_ADDRESS_SIZE 0

#endif
