/* The sampler: a kernel stack at each overflow of a timer or of another event.
 *
 * It may interrupt any other program of the probe, so it leaves their state alone while a CPU is `busy`. The
 * kernel never runs it twice at once on a CPU. */

#include "bpf/sampler/stacks.h"
#include "bpf/sampler/tail.h"
#include "bpf/thread.h"

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(StackRecord));
} stack_scratch SEC(".maps");

char symbol[SYMBOL_SIZE];

GLOBAL int stack_profiles(Thread *thread, __u32 profiles) {
    if (!thread)
        return 0;
    profiles &= thread->scope & config.cpu_profiles[bpf_get_smp_processor_id() % CPUS_MAX] &
                profiles_as_of(thread->serial);
    return profiles & config.checks_each_call ? scope_narrow(thread, profiles) : (int)profiles;
}

/* execve and sigreturn replace the registers half way, but the CPU's copy still has their site. */
GLOBAL int stack_site(void) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const Cpu *cpu = this_cpu();
    if (!cpu || is_worker(task))
        return NO_SITE;
    if (copy_is_current(cpu, task) && (cpu->call & CALL_ENTERED) &&
        (cpu->call & (TRAIT_EXECS | TRAIT_SIGRETURNS)))
        return CALL_SITE(cpu->call);
    const __u32 number = call_number(task);
    return (__s32)number < 0 ? NO_SITE : (int)site_of_call(task, number);
}

GLOBAL int stack_send_to(StackRecord *record, const Thread *thread, __u64 profile) {
    if (!record || !thread || OUT_OF_RANGE(profile, PROFILE_BITS))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    RowKey *caller = &record->caller;
    const RowKey unmasked = *caller;

    caller->thread = thread->id;
    caller->process_start = thread->process_start;
    caller->tid = thread->tids[profile];
    caller->pid = thread->pids[profile];
    caller->cgroup = thread->cgroup;
    row_key_mask(caller, &own->key_mask);
    record->profile = profile;
    record->serial = own->serial;
    record->flags &= ~STACK_HIDES_WAKER;
    if ((record->flags & STACK_OF_SLEEP) && ((config.restricted >> profile) & 1) &&
        !owner_may_see_current(profile))
        record->flags |= STACK_HIDES_WAKER;

    __u64 frames = (__u64)record->n_frames + record->n_waker_frames;
    if (OUT_OF_RANGE(frames, STACK_FRAMES_MAX + WAKER_FRAMES_MAX + 1))
        return 0;
    /* The daemon looks once a second anyway. */
    const bool is_filling = bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) >
                            bpf_ringbuf_query(&stack_ring, BPF_RB_RING_SIZE) / 4;
    const long failure = bpf_ringbuf_output(&stack_ring, record,
                                            __builtin_offsetof(StackRecord, frames) + frames * sizeof(__u64),
                                            is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    *caller = unmasked;

    StatsHeader *header = failure ? header_of(profile) : NULL;
    if (header) {
        StacksLost *lost = &header->stats.stacks_lost[record->source % STACK_SOURCES];
        __sync_fetch_and_add(&lost->weight, record->weight);
        __sync_fetch_and_add(&lost->samples, 1);
    }
    return 0;
}

GLOBAL int stack_send(StackRecord *record, const Thread *thread, __u32 profiles) {
    FOR_EACH_BIT(profile, profiles, PROFILE_BITS)
        stack_send_to(record, thread, profile);
    return 0;
}

static __always_inline void take_sample(SampleContext *context, const Cpu *cpu, __u64 cookie) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const bool is_timer = cookie == TIMER_COOKIE;
    const __u32 only = 0;
    StackRecord *record = bpf_map_lookup_elem(&stack_scratch, &only);
    const __u32 wanted = is_timer ? config.takes_timer : 1U << (cookie % 16);
    if (!record)
        return;

    /* With no program on sched_switch, nothing else works out a thread's scope. */
    if (is_timer && (wanted & config.timer_only) && !cpu->busy)
        thread_refresh();
    Thread *thread = thread_find(task);
    const __u32 profiles = stack_profiles(thread, wanted);
    if (!profiles)
        return;

    record->weight = is_timer ? cpu->head.timer_period_ns : context->sample_period;
    record->source = is_timer ? SOURCE_TIMER : SOURCE_STACK_EVENT;
    record->caller = (RowKey){.cpu = bpf_get_smp_processor_id()};
    bpf_get_current_comm(record->caller.comm, COMM_SIZE);
    if (sample_is_in_user(context)) {
        /* The way back from a call or a fault runs with interrupts off, so its samples arrive just after it.
         */
        const Call last = cpu->head.last_call;
        const bool is_after_call = is_timer && sample_follows_call(context);
        record->flags = STACK_IN_USER | (is_after_call ? STACK_AFTER_CALL : 0);
        if (is_timer && !is_after_call && sample_follows_fault(context))
            record->flags |= STACK_AFTER_FAULT;
        record->site = is_after_call && (last & CALL_ENTERED) ? CALL_SITE(last) : NO_SITE;
        record->n_frames = 0;
    } else {
        record->flags = is_worker(task) ? STACK_OF_WORKER : 0;
        record->site = stack_site();
        record->n_frames =
            frames_in(bpf_get_stack(context, record->frames, STACK_FRAMES_MAX * sizeof(__u64), 0));
    }
    stack_send(record, thread, profiles);
}

SEC("perf_event")
int pmusys_sample(SampleContext *context) {
    const bool is_idle = bpf_get_current_task_btf()->pid == 0;
    const __u64 cookie = bpf_get_attach_cookie(context);
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;

    if (!is_idle)
        take_sample(context, cpu, cookie);
    if (cookie != TIMER_COOKIE)
        return 0;
    cpu->head.timer.all++;
    cpu->head.timer.idle += is_idle;
    if (!sample_is_in_user(context))
        tail_tick(cpu);
    return 0;
}

/* Takes an address, and leaves its function's name in `symbol`. The kernel knows its modules and BPF programs
 * as they are now, and asks for no CAP_SYSLOG. */
SEC("raw_tp")
int pmusys_name(const __u64 *context) {
    static const char format[] = "%ps";
    __u64 address = context[0];
    return (int)bpf_snprintf(symbol, sizeof(symbol), format, &address, sizeof(address));
}
