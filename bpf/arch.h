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

#define SECOND_ARGUMENT(registers) ((registers)->si)
#define THIRD_ARGUMENT(registers) ((registers)->dx)

/* struct bpf_perf_event_data, whose header would clash with kernel.h. */
typedef struct SampleContext {
    __u64 before_cx[11], cx, before_ip[4], ip, cs, flags, sp, ss;
    __u64 sample_period;
} SampleContext;

static __always_inline bool sample_is_in_user(const SampleContext *context) {
    return context->cs & 3;
}

/* The syscall instruction leaves its return address in rcx. */
static __always_inline bool sample_follows_call(const SampleContext *context) {
    return context->cx == context->ip;
}

#define FLAG_RESUME (1 << 16)
#define PREFIX_REP 0xf3

/* A fault sets the resume flag, which stays until its instruction has run. So does an interrupt between two
 * turns of a string instruction. */
static __always_inline bool sample_follows_fault(const SampleContext *context) {
    __u8 bytes[2] = {0};
    if (!(context->flags & FLAG_RESUME))
        return false;
    bpf_probe_read_user(bytes, sizeof(bytes), (const char *)context->ip);
    return (bytes[0] | 1) != PREFIX_REP && (bytes[1] | 1) != PREFIX_REP;
}

#define INSTRUCTION_POINTER(regs) ((regs)->ip)
/* What a call pushes, by which a function's stack is shallower after its return than at its entry. */
#define RETURN_ADDRESS_SIZE 4
#define GOROUTINE(registers) ((registers)->r14)
#define FRAME_POINTER(registers) ((registers)->bp)

static __always_inline __u32 word_at(__u64 address) {
    __u32 word = 0;
    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}

/* Its low half, at a function's entry or return. */
static __always_inline __u32 return_address(const struct pt_regs *regs) {
    return word_at(regs->sp);
}

/* Whether a function that was entered with this stack pointer may still be running. */
static __always_inline bool frame_returns_to(__u64 stack, __u32 address,
                                             __u64 frame __attribute__((unused))) {
    return word_at(stack) == address;
}

/* A thread's own storage lies just above its stack. */
static __always_inline __u64 thread_pointer(const struct task_struct *task) {
    return task->thread.fsbase;
}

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
    ret[0] = regs->orig_x0 & width;
    ret[1] = regs->regs[1] & width;
    ret[2] = regs->regs[2] & width;
    ret[3] = regs->regs[3] & width;
    ret[4] = regs->regs[4] & width;
    ret[5] = regs->regs[5] & width;
}

#define SECOND_ARGUMENT(registers) ((registers)->regs[1])
#define THIRD_ARGUMENT(registers) ((registers)->regs[2])

typedef struct SampleContext {
    __u64 regs[31], sp, pc, pstate;
    __u64 sample_period;
} SampleContext;

#define PSTATE_LEVEL 0xf
#define SVC_0 0xd4000001

static __always_inline bool sample_is_in_user(const SampleContext *context) {
    return (context->pstate & PSTATE_LEVEL) == 0;
}

static __always_inline bool sample_follows_call(const SampleContext *context) {
    __u32 before = 0;
    bpf_probe_read_user(&before, sizeof(before), (const char *)context->pc - sizeof(before));
    return before == SVC_0;
}

/* Nothing shows it here. */
static __always_inline bool sample_follows_fault(const SampleContext *context __attribute__((unused))) {
    return false;
}

#define INSTRUCTION_POINTER(regs) ((regs)->pc)
#define RETURN_ADDRESS_SIZE 0
#define GOROUTINE(registers) ((registers)->regs[28])
#define FRAME_POINTER(registers) ((registers)->regs[29])
#define FRAMES_WALKED 16

static __always_inline __u32 return_address(const struct pt_regs *regs) {
    __u64 link = regs->regs[30];
    barrier_var(link); /* or the compiler loads half of it, which CO-RE refuses */
    return (__u32)link;
}

/* The return address has no fixed place here, so it is looked for in the chain of frame records. */
static __always_inline bool frame_returns_to(__u64 stack, __u32 address, __u64 frame) {
#pragma nounroll
    for (__u32 i = 0; i < FRAMES_WALKED; i++) {
        __u64 record[2] = {0};
        if (frame >= stack)
            return false;
        if (bpf_probe_read_user(record, sizeof(record), (const void *)frame) != 0 ||
            (__u32)record[1] == address)
            return true;
        frame = record[0];
    }
    return true;
}

static __always_inline __u64 thread_pointer(const struct task_struct *task) {
    return task->thread.uw.tp_value;
}

#endif
