#include "daemon/stacks/classify.h"

#include <fnmatch.h>
#include <string.h>

/* For x86-64 and arm64, from Linux 6.1. The first match counts. */
static const struct {
    FrameRole role;
    const char *pattern;
} roles[] = {
    {ROLE_OWN_PROGRAM, "bpf_prog_pmusys_*"},
    {ROLE_OTHER_PROGRAM, "bpf_prog?(_*)"},
    {ROLE_BPF_RUNNER, "bpf_trace_run[0-9]*"},
    {ROLE_TRACEPOINT, "trace_sys?(call)_@(enter|exit)|@(__traceiter|__bpf_trace|perf_trace)_@(sys_@(enter|"
                      "exit)|sched_@(switch|wak*))"},
    {ROLE_TRACEPOINT, "?(_)__perf_sw_event"},
    {ROLE_SOFTIRQ, "__do_softirq|handle_softirqs"},
    {ROLE_IRQ, "?(asm_|fred_)@(sysvec_*|common_interrupt|spurious_interrupt)|el@(0t|1h)_@(32|64)_@(irq|fiq)"},
    {ROLE_FAULT, "?(asm_)exc_page_fault|el0_da|el0_ia|el1_abort"},
    {ROLE_GLUE, "el0t_@(32|64)_sync*|asm_fred_entrypoint_*|fred_entry_from_*"},
    {ROLE_DISPATCH,
     "entry_@(SYSCALL|SYSENTER|INT80)*|@(asm|do|fred)_int80*|do_syscall_*|?(__)do_fast_syscall_32"},
    {ROLE_DISPATCH, "do_SYSENTER_32|@(x64|x32|ia32)_sys_call|?(do_)el0_svc*|invoke_syscall"},
    {ROLE_ENTRY,
     "?(__)syscall_@(enter|exit|trace|get|user)*|?(__|arch_|arm64_)exit_to_user_mode*|do_notify_resume"},
    {ROLE_ENTRY,
     "?(__)secure_computing|__seccomp*|?(__)audit_*|?(__)ct_user_*|?(__)rseq_*|task_work_run|schedule"},
    {ROLE_ENTRY,
     "arch_do_signal*|do_signal|fpregs_*|switch_fpu_return|fpsimd_*|sve_*|get_random_u*|prandom_u*"},
    {ROLE_ENTRY, "?(__)mem_cgroup_handle_over_high|blkcg_maybe_throttle_current|*_thunk*|srso_*|clear_bhb_*"},
    {ROLE_ENTRY,
     "rcu_nocb_flush_deferred_wakeup|tick_nohz_user_enter_prepare|?(__)stackleak_*|amd_clear_divider"},
};

FrameRole frame_role(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        char pattern[160];
        snprintf(pattern, sizeof(pattern), "@(%s)", roles[i].pattern);
        if (fnmatch(pattern, name, FNM_EXTMATCH) == 0)
            return roles[i].role;
    }
    return ROLE_PLAIN;
}

/* A stack from its root. */
typedef struct Path {
    Frame frames[STACK_FRAMES_MAX];
    size_t count;
} Path;

#define ROLE_BIT(role) (1U << (role))
#define ROLES_OF_WAY_IN (ROLE_BIT(ROLE_GLUE) | ROLE_BIT(ROLE_DISPATCH))
#define ROLES_OF_INTERRUPT (ROLE_BIT(ROLE_IRQ) | ROLE_BIT(ROLE_SOFTIRQ))
#define ROLES_OF_PROGRAM (ROLE_BIT(ROLE_OWN_PROGRAM) | ROLE_BIT(ROLE_OTHER_PROGRAM))

static Path path_of(const Frame *from_leaf, size_t count) {
    Path path = {.count = count};
    for (size_t i = 0; i < count; i++)
        path.frames[i] = from_leaf[count - 1 - i];
    return path;
}

/* The first frame from `start` that has one of the roles; `count` if none has. */
static size_t find(const Path *path, size_t start, unsigned wanted) {
    while (start < path->count && !(ROLE_BIT(path->frames[start].role) & wanted))
        start++;
    return start;
}

static bool has(const Path *path, size_t start, unsigned wanted) {
    return find(path, start, wanted) < path->count;
}

/* Where the probe's frames begin, with their tracepoint; `count` if it is not running. Tail calls can leave
 * no frame of the tracepoint itself. */
static size_t find_probe(const Path *path, size_t start) {
    const size_t program = find(path, start, ROLES_OF_PROGRAM);
    const size_t tracer = find(path, start, ROLE_BIT(ROLE_TRACEPOINT) | ROLE_BIT(ROLE_BPF_RUNNER));

    if (program < path->count)
        return path->frames[program].role == ROLE_OWN_PROGRAM ? MIN(tracer, program) : path->count;
    const bool is_in_entry =
        tracer > 0 && tracer < path->count &&
        (ROLE_BIT(path->frames[tracer - 1].role) & (ROLES_OF_WAY_IN | ROLE_BIT(ROLE_ENTRY)));
    return is_in_entry ? tracer : find(path, start, ROLE_BIT(ROLE_TRACEPOINT));
}

static void add_frames(const Path *path, size_t start, bool is_restricted, StackKey *key) {
    const size_t end = is_restricted ? find(path, start, ROLES_OF_INTERRUPT) : path->count;

    for (size_t i = start; i < end; i++)
        key->frames[key->n_frames++] = path->frames[i].name;
    if (end < path->count && key->site != NO_SITE)
        key->frames[key->n_frames++] = has(path, end, ROLE_BIT(ROLE_SOFTIRQ)) ? "[softirq]" : "[irq]";
}

static void set_waker(const StackRecord *record, const Frame *frames, StackKey *key) {
    const Path path = path_of(frames, record->n_waker_frames);
    size_t last = path.count;

    for (size_t i = find(&path, 0, ROLES_OF_INTERRUPT); i < path.count;
         i = find(&path, i + 1, ROLES_OF_INTERRUPT))
        last = i;
    if (last < path.count)
        key->waker = path.frames[last].role == ROLE_SOFTIRQ ? WAKER_SOFTIRQ : WAKER_IRQ;
    else if (record->flags & STACK_HIDES_WAKER)
        key->waker = WAKER_HIDDEN;
    else {
        key->waker = WAKER_COMMAND;
        memcpy(key->waker_comm, record->waker, COMM_SIZE);
    }
}

/* `first` is the first frame past the way in. */
static AccountPart part_of(const StackRecord *record, const Path *path, size_t first, const StackKey *key) {
    const size_t softirq = find(path, 0, ROLE_BIT(ROLE_SOFTIRQ));

    if (find_probe(path, softirq < path->count ? softirq : 0) < path->count)
        return ACCOUNT_PROBE;
    if (softirq < path->count)
        return ACCOUNT_SOFTIRQ;
    /* A timer cannot fire in an interrupt. What it finds under one is the scheduler, on the way out. */
    if (record->source != SOURCE_TIMER && has(path, 0, ROLE_BIT(ROLE_IRQ)))
        return ACCOUNT_IRQ;
    if (record->flags & STACK_OF_WORKER)
        return ACCOUNT_WORKERS;
    if (key->site == NO_SITE)
        return first < path->count && path->frames[first].role == ROLE_FAULT ? ACCOUNT_FAULTS : ACCOUNT_OTHER;
    if (first == path->count || path->frames[first].role == ROLE_ENTRY ||
        path->frames[first].role == ROLE_TRACEPOINT)
        return ACCOUNT_ENTRY;
    return has(path, first, ROLE_BIT(ROLE_FAULT)) ? ACCOUNT_FAULTS : ACCOUNT_SYSCALLS;
}

void stack_classify(const StackRecord *record, const Frame *frames, size_t depth_max, bool is_restricted,
                    StackKey *ret) {
    Path path = path_of(frames, record->n_frames);

    memset(ret, 0, offsetof(StackKey, frames));
    ret->caller = record->caller;
    ret->source = record->source;
    ret->site = record->site;
    if (record->flags & STACK_IN_USER) {
        ret->part = record->flags & STACK_AFTER_CALL    ? ACCOUNT_ENTRY
                    : record->flags & STACK_AFTER_FAULT ? ACCOUNT_FAULTS
                                                        : ACCOUNT_USER;
        if (ret->site != NO_SITE)
            ret->frames[ret->n_frames++] = "[entry]";
        return;
    }

    /* A stack that is cut short has lost its root, and only the registers tell. */
    if (path.count < depth_max && !has(&path, 0, ROLE_BIT(ROLE_DISPATCH)))
        ret->site = NO_SITE;
    if (record->flags & STACK_OF_SLEEP) {
        path.count = find(&path, 0, ROLE_BIT(ROLE_TRACEPOINT) | ROLE_BIT(ROLE_BPF_RUNNER) | ROLES_OF_PROGRAM);
        set_waker(record, frames + record->n_frames, ret);
    }
    const size_t first = find(&path, 0, ~ROLES_OF_WAY_IN);
    ret->part = part_of(record, &path, first, ret);

    if (ret->part == ACCOUNT_PROBE)
        return;
    if (ret->part == ACCOUNT_ENTRY)
        ret->frames[ret->n_frames++] = "[entry]";
    /* An interrupt's path starts at itself if it came from outside a call, or from the probe. */
    const bool is_own_root = (ret->site == NO_SITE || find_probe(&path, 0) < path.count) &&
                             (ret->part == ACCOUNT_SOFTIRQ || ret->part == ACCOUNT_IRQ);
    add_frames(&path,
               is_own_root ? find(&path, 0, ROLE_BIT(ret->part == ACCOUNT_IRQ ? ROLE_IRQ : ROLE_SOFTIRQ))
                           : first,
               is_restricted, ret);
}
