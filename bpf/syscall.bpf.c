/* The programs on sys_enter and sys_exit.
 *
 * The rules of the hot path, which every change is held against: a call that is out of scope or not
 * measured takes no lock, hash, clock or counter, writes to no shared cache line, and wakes nobody. Whatever
 * chases pointers happens outside the window. */

#define KFUNC __ksym __weak /* see kernel.h */

#include "bpf/syscall.h"
#include "bpf/descriptor.h"
#include "bpf/primary.h"
#include "bpf/sampler/tail.h"
#include "bpf/thread.h"
#include "bpf/trace.h"

/* The profiles that count this call, for a thread with anything `checked` in its scope. */
static __always_inline __u32 call_check_scope(Cpu *cpu, const Site *site) {
    Thread *thread = thread_find(bpf_get_current_task_btf());
    if (!thread)
        return 0;
    if (cpu->scope & site->profiles & CALIBRATION_BIT)
        return CALIBRATION_BIT;

    if (thread->armed && (site->traits & TRAIT_EXECS)) {
        thread->lineage |= thread->armed;
        thread->armed = 0;
        thread_reload(cpu, true);
    }
    return scope_narrow(thread, cpu->scope & site->profiles & ~thread->armed);
}

/* Counts any entry. True if it is to be measured. */
static __always_inline bool call_begin(Cpu *cpu, __u32 number) {
    const struct task_struct *task = bpf_get_current_task_btf();
    if (unlikely(!copy_is_current(cpu, task)) && (!thread_reload(cpu, false) || !cpu->scope))
        return false;

    /* The last call was never seen to end. */
    const Call last = cpu->call;
    cpu->call = CALL_ENTERED;
    if (unlikely(last & CALL_MEASURED))
        site_lose(cpu, &cpu->measured.measurement, LOSS_UNSEEN_END);
    if (unlikely(last & TRAIT_EXECS))
        thread_reload(cpu, true);

    __u64 index = site_of_call(task, number);
    if (OUT_OF_RANGE(index, SITES))
        return false;
    const Site *site = &config.sites[index];
    cpu->call = MAKE_CALL(CALL_ENTERED, index, 0);
    if (!(cpu->scope & site->watch))
        return false;

    const __u32 counted = unlikely(cpu->checked) ? call_check_scope(cpu, site) : cpu->scope & site->profiles;
    cpu->call = MAKE_CALL(CALL_ENTERED | site->traits, index, (ProfileMask)counted);
    __u64 size = 0;
    if ((site->traits & TRAIT_SIZE) && (counted & config.budgeted)) {
        read_arguments(task, cpu->measured.arguments);
        size = site->traits & TRAIT_SIZE_THIRD ? cpu->measured.arguments[2] : cpu->measured.arguments[1];
    }
    return site_begin(cpu, &cpu->measured.measurement, index, counted,
                      size < SIZE_ALWAYS ? size : SIZE_ALWAYS - 1) != 0;
}

static __always_inline FdType call_fdtype(const MeasuredCall *call, const Site *site) {
    __u64 fd = 0;
    return argument_at(call, site->fd_argument, &fd) ? descriptor_type(fd) : FDTYPE_NONE;
}

/* Saves what may be gone when the call returns. */
GLOBAL int call_save_details(MeasuredCall *call) {
    __u64 index = call ? call->measurement.site : SITES;
    if (!call || OUT_OF_RANGE(index, SITES))
        return 0;
    const Site *site = &config.sites[index];
    const __u32 profiles = call->measurement.choice.profiles;
    if ((site->traits & TRAIT_CLOSES) && (profiles & config.reads_descriptors))
        call->fdtype = call_fdtype(call, site);
    if ((site->traits & TRAIT_PATH) && (profiles & config.traces_calls))
        trace_read_path(call, false);
    if ((site->traits & TRAIT_CLOSES) && (profiles & config.traces_calls))
        trace_read_file(call);
    return 0;
}

/* Every entry but that of a call which primary.h has counted and not drawn. Reading the counters is its last
 * act: the way out is inside the window, and must be the same for all calls, or the bias is wrong for some.
 */
OUT_OF_LINE void call_enter(Cpu *cpu, __u32 number, bool is_drawn) {
    MeasuredCall *measured = &cpu->measured;

    hold_cpu();
    WRITE_ONCE(cpu->is_entering, true);
    asm volatile("" ::: "memory");
    const bool is_measured = is_drawn ? primary_begin(cpu) : call_begin(cpu, number);
    if (is_measured) {
        const Call call = READ_ONCE(cpu->call);
        measured_call_reset(measured);
        if (unlikely(call & (TRAIT_CLOSES | TRAIT_PATH)))
            call_save_details(measured);
        WRITE_ONCE(cpu->call, call | CALL_MEASURED);
    }
    asm volatile("" ::: "memory"); /* from here on, an IPI leaves the set of counters alone */
    WRITE_ONCE(cpu->is_entering, false);
    if (is_measured)
        read_opening(cpu, &measured->measurement.window.at);
    release_cpu();
}

static __always_inline void on_enter(const __u64 *number, EntryArguments arguments) {
    Cpu *cpu = this_cpu_directly();
    const struct task_struct *task = bpf_get_current_task_btf();
    PrimaryEntry entry = PRIMARY_UNUSUAL;

    cpu->head.calls++;
    if (likely(cpu->task == (__u64)task) && likely(cpu->generation == cpu->head.generation)) {
        if (likely(READ_ONCE(cpu->call) & CALL_PRIMARY)) {
            entry = primary_enter(cpu, task, READ_ONCE(*number), arguments);
            if (likely(entry == PRIMARY_COUNTED))
                return;
        } else if (likely(!READ_ONCE(cpu->scope)))
            return;
    }
    call_enter(cpu, READ_ONCE(*number), entry == PRIMARY_DRAWN);
}

static __always_inline __u32 result_of(Call call, __s64 returned) {
    const __u64 number = 0 - (__u64)returned;
    if (likely(number - 1 >= ERRNO_MAX) || (call & TRAIT_SIGRETURNS))
        return 0;
    if (number == ERESTARTSYS || number == ERESTARTNOINTR || number == ERESTARTNOHAND ||
        number == ERESTART_RESTARTBLOCK)
        return RESULT_INTERRUPTED;
    return RESULT_FAILED | number;
}

GLOBAL int note_seccomp_for(__u32 profile) {
    StatsHeader *header = header_of(profile);
    if (header && !header->stats.saw_seccomp)
        header->stats.saw_seccomp = true;
    return 0;
}

GLOBAL int note_seccomp(__u32 profiles) {
    FOR_EACH_BIT(profile, profiles, PROFILE_BITS)
        note_seccomp_for(profile);
    return 0;
}

/* An exit that had no entry, in a thread with a seccomp filter. */
GLOBAL int call_deny(Cpu *cpu, __s64 returned) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const __u32 number = call_number(task);
    /* -1 is what execve and sigreturn leave behind, and what a tracer sets to skip a call. */
    if (!cpu || (__s32)number == -1)
        return 0;
    __u64 index = site_of_call(task, number);
    if (OUT_OF_RANGE(index, SITES))
        return 0;
    const Site *site = &config.sites[index];
    __u32 profiles = cpu->scope & site->profiles;
    if (!profiles || ((site->traits & TRAIT_FORKS) && returned == 0)) /* a new child, on x86-64 */
        return 0;
    if (cpu->checked) {
        Thread *thread = thread_find(task);
        profiles = thread ? scope_narrow(thread, profiles & ~thread->armed) : 0;
    }
    note_seccomp(profiles);
    count_outcome(cpu, profiles, index, OUTCOME_DENIED);
    return 0;
}

GLOBAL int call_count_result(const Cpu *cpu, Call call, __u32 result) {
    if (!cpu)
        return 0;
    const __u32 profiles =
        cpu->checked ? (__u32)scope_permitted(thread_find(bpf_get_current_task_btf()), CALL_COUNTED(call))
                     : CALL_COUNTED(call);
    count_outcome(cpu, profiles, CALL_SITE(call),
                  result == RESULT_INTERRUPTED ? OUTCOME_INTERRUPTED : OUTCOME_ERROR);
    return 0;
}

/* A restricted profile loses the call in which a thread takes on other credentials. */
GLOBAL int call_check_credentials(const Cpu *cpu, Sample *sample, Thread *thread) {
    if (!sample)
        return 0;
    const __u32 permitted = scope_permitted(thread, sample->choice.profiles);
    count_outcome(cpu, sample->choice.profiles & ~permitted, sample->facts.site,
                  OUTCOME_LOST + LOSS_CREDENTIALS);
    sample->choice.profiles = permitted;
    return 0;
}

/* The sampling policy needs the cost of recording under the real load, with its real cache misses. */
#define RECORDINGS_TIMED_EVERY 64
/* More is an interrupt, or a pause of the virtual machine. */
#define RECORDING_NS_MAX 50000

GLOBAL int call_record(Cpu *cpu, __s64 returned, __u32 result, __u32 ending, __u32 counted) {
    const struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = thread_find(task);
    if (!cpu || !thread)
        return 0;
    MeasuredCall *call = &cpu->measured;
    Sample *sample = &cpu->sample;
    const __u32 loss = site_end(cpu, &call->measurement, &cpu->now, sample);
    __u64 index = call->measurement.site;
    if (unlikely(loss) && (call->ticks.count > 0 || returned >= LARGE_BYTES))
        tail_claim(cpu, scope_permitted(thread,
                                        counted & config.sampled & profiles_as_of(call->measurement.serial)));
    if (unlikely(loss) || OUT_OF_RANGE(index, SITES))
        return site_lose(cpu, &call->measurement, loss);

    if (unlikely(sample->choice.profiles & CALIBRATION_BIT)) {
        calibration_note(sample, SITE_SYSCALL);
        return 0;
    }
    if (unlikely(sample->choice.profiles & config.restricted))
        call_check_credentials(cpu, sample, thread);

    const Site *site = &config.sites[index];
    sample->returned = returned;
    sample->ending = ending;
    sample->bytes = (site->traits & TRAIT_BYTES) && returned > 0 ? returned : 0;
    if (unlikely(sample->raw[SOURCE_CPU_TIME] > TAIL_LIMIT_MIN_NS || sample->bytes >= LARGE_BYTES))
        tail_offer(cpu, scope_permitted(thread,
                                        counted & config.sampled & profiles_as_of(call->measurement.serial)));
    const __u32 profiles = sample->choice.profiles;
    if (!profiles) {
        budget_spend(cpu, 1);
        return 0;
    }

    __u64 op = 0;
    sample->facts.result = result;
    sample->facts.op = argument_at(call, site->op_argument, &op) ? op & site->op_mask : 0;
    if (unlikely(profiles & config.reads_descriptors))
        sample->facts.fdtype = site->traits & TRAIT_CLOSES ? call->fdtype : call_fdtype(call, site);
    if (unlikely(profiles & config.traces_calls) && (site->traits & TRAIT_PATH) && !call->has_path)
        trace_read_path(call, (site->traits & TRAIT_EXECS) && result == 0);
    if (unlikely(profiles & config.traces_calls) && !(site->traits & TRAIT_CLOSES))
        trace_read_file(call);
    site_record(cpu, sample, thread);

    if (unlikely(call->has_path | call->has_file))
        trace_forget_path();
    if (unlikely(task->seccomp.mode == SECCOMP_MODE_FILTER))
        note_seccomp(profiles);
    if (unlikely(++cpu->recorded % RECORDINGS_TIMED_EVERY == 0)) {
        const __u64 ns = bpf_ktime_get_ns() - cpu->now.clock;
        __sync_fetch_and_add(&probe_stats.recording_ns, ns < RECORDING_NS_MAX ? ns : RECORDING_NS_MAX);
        __sync_fetch_and_add(&probe_stats.recordings, 1);
    }
    return 0;
}

/* `was_read` says that `cpu->now` holds the end of its window. */
static __always_inline void call_end(Cpu *cpu, __s64 returned, bool was_read) {
    const struct task_struct *task = bpf_get_current_task_btf();
    if (unlikely(!copy_is_current(cpu, task)) && !thread_reload(cpu, false))
        return;

    const Call call = cpu->call;
    cpu->call = cpu->outside;
    if (!(call & CALL_ENTERED)) {
        if ((call & CALL_OUTSIDE) && task->seccomp.mode != 0)
            call_deny(cpu, returned);
        return;
    }
    if (!(call & (CALL_COUNTED_BITS | CALL_MEASURED | TRAIT_EXECS)))
        return;

    /* With this call's exit and the next one's entry both skipped, this is another call's exit. */
    const bool is_same = (call & (TRAIT_EXECS | TRAIT_SIGRETURNS)) ||
                         likely(site_of_call(task, call_number(task)) == CALL_SITE(call));
    if (unlikely(call & TRAIT_EXECS)) /* a thread that is not the leader takes over its TID */
        thread_reload(cpu, true);
    const __u32 result = result_of(call, returned);
    if (result != 0 && is_same)
        call_count_result(cpu, call, result);
    if (!(call & CALL_MEASURED))
        return;

    if (unlikely(!is_same || !was_read)) {
        site_lose(cpu, &cpu->measured.measurement, is_same ? LOSS_UNSEEN_SWITCH : LOSS_PROBE_SKIPPED);
        return;
    }
    WRITE_ONCE(cpu->busy, true);
    call_record(cpu, returned, result, ENDED_RETURNED, CALL_COUNTED(call));
    WRITE_ONCE(cpu->busy, false);
}

/* Every exit but that of an unmeasured call that returned a small number. */
OUT_OF_LINE void call_exit(Cpu *cpu, __s64 returned) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const Call call = READ_ONCE(cpu->call);
    if (!(call & CALL_HAS_WORK) && likely(copy_is_current(cpu, task)) &&
        (!CALL_COUNTED(call) || (returned >= 0 && !returns_large_count(call, returned)) ||
         ((result_of(call, returned) & RESULT_FAILED) && primary_fail(cpu, call, call_number(task))))) {
        cpu->call = cpu->outside;
        return;
    }

    hold_cpu();
    if (unlikely(!(call & CALL_MEASURED) && returns_large_count(call, returned)) &&
        copy_is_current(cpu, task)) {
        WRITE_ONCE(cpu->is_entering, true);
        tail_open(cpu);
        WRITE_ONCE(cpu->is_entering, false);
    }
    const bool is_measured = cpu->task == (__u64)task && (READ_ONCE(cpu->call) & CALL_MEASURED);
    if (is_measured)
        read_closing(cpu, &cpu->now);
    call_end(cpu, returned, is_measured);
    release_cpu();
}

/* The usual exit does not check that the CPU's copy is its thread's. After an unseen switch it is not: the
 * next entry then finds the call still open, and counts its measurement as lost. */
static __always_inline void on_exit(const __u64 *returned) {
    Cpu *cpu = this_cpu_directly();
    const Call call = READ_ONCE(cpu->call);
    cpu->head.last_call = call;
    if (likely(!(call & CALL_HAS_WORK)) && likely(*returned < LARGE_BYTES))
        cpu->call = cpu->outside;
    else
        call_exit(cpu, (__s64)*returned);
}

SEC("tp_btf/sys_enter")
int pmusys_enter(const __u64 *context) {
    on_enter(&context[1], (EntryArguments){.registers = (const struct pt_regs *)context[0]});
    return 0;
}

SEC("tp_btf/sys_exit")
int pmusys_exit(const __u64 *context) {
    on_exit(&context[1]);
    return 0;
}

/* The daemon loads these two instead where the kernel would preempt those above; see kernel-features.h.
 * Returning 0 would hide the event from perf. */
SEC("tracepoint/raw_syscalls/sys_enter")
int pmusys_enter_tp(const __u64 *context) {
    on_enter(&context[1], (EntryArguments){.values = &context[2]});
    return 1;
}

SEC("tracepoint/raw_syscalls/sys_exit")
int pmusys_exit_tp(const __u64 *context) {
    on_exit(&context[2]);
    return 1;
}
