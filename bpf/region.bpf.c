/* Regions: pairing each end with its begin, and the window between them.
 *
 * A pass is known by its Opening, which belongs to a stack or a goroutine. Its window belongs to the thread
 * on which it began, and a thread has one for each region. A pass that ends on another thread, or whose
 * window a pass on another stack has taken, has only its wall time.
 *
 * This code may interrupt a measured call, or itself. So it changes nothing of the CPU's, takes the thread's
 * scope as it finds it, and changes its masks of regions atomically. */

#include "bpf/region.h"
#include "bpf/site.h"

/* No stack of a fibre is smaller, and few of a thread are larger. */
#define FRAMES_NEAR 8192
#define OWN_STACK (8 << 20)

static __always_inline bool pass_is_open(const Thread *thread, __u64 region) {
    return (thread->open_regions >> region) & 1;
}

static __always_inline void pass_close(Thread *thread, __u64 region) {
    __sync_fetch_and_and(&thread->open_regions, ~(1U << region));
}

static __always_inline OpeningKey opening_key(__u64 frame, __u64 region) {
    return (OpeningKey){frame, (__u32)bpf_get_current_task_btf()->tgid, region};
}

/* That of the thread's open pass, unless the pass has ended elsewhere. */
static __always_inline Opening *opening_of(Pass *pass, __u64 region) {
    if (config.regions[region].is_kernel)
        return &pass->opening;
    const OpeningKey key = opening_key(pass->opening.frame, region);
    Opening *opening = bpf_map_lookup_elem(&openings, &key);
    return opening && opening->began_ns == pass->opening.began_ns ? opening : NULL;
}

static __always_inline bool is_on_stack_of(const Pass *pass, const Spot *spot) {
    if (spot->goroutine || pass->is_goroutine)
        return spot->goroutine == pass->opening.frame;
    return pass->innermost - spot->stack + FRAMES_NEAR <= 2 * FRAMES_NEAR ||
           (spot->home - spot->stack < OWN_STACK && spot->home - pass->opening.stack < OWN_STACK);
}

/* The pass that is under way on the spot's stack. `*ret_has_window` says whether `pass` is its window. */
static __always_inline Opening *opening_find(const Thread *thread, Pass *pass, const Spot *spot, __u64 region,
                                             bool *ret_has_window) {
    const RegionConfig *own = &config.regions[region];
    Opening *opening = NULL;

    if (pass_is_open(thread, region) && (own->is_kernel || is_on_stack_of(pass, spot)))
        opening = opening_of(pass, region);
    *ret_has_window = opening != NULL;
    if (!opening && !own->is_kernel) {
        const OpeningKey key = opening_key(spot->goroutine ?: spot->stack, region);
        opening = bpf_map_lookup_elem(&openings, &key);
    }
    return opening && opening->serial == own->serial ? opening : NULL;
}

static __always_inline void opening_delete(__u64 frame, __u64 region) {
    const OpeningKey key = opening_key(frame, region);
    if (!config.regions[region].is_kernel)
        bpf_map_delete_elem(&openings, &key);
}

GLOBAL int opening_lose(const Cpu *cpu, const Opening *opening, __u64 region) {
    if (!opening || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];
    if (opening->serial == own->serial)
        count_outcome_for(cpu, own->profile, FIRST_REGION_SITE + region, OUTCOME_LOST + LOSS_UNSEEN_END);
    opening_delete(opening->frame, region);
    return 0;
}

GLOBAL int region_switch(const Cpu *cpu, Thread *thread, __u64 region, __u32 what) {
    Pass *pass = thread ? pass_find(thread, region) : NULL;
    if (!cpu || !thread || !pass || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    if (what == REGIONS_ABANDON || pass->opening.serial != config.regions[region].serial) {
        pass_close(thread, region);
        return opening_lose(cpu, opening_of(pass, region), region);
    }
    return what == REGIONS_RESUME
               ? window_resume(&pass->measurement.window, &cpu->now)
               : window_suspend(&pass->measurement.window, &cpu->now, what == REGIONS_BLOCK);
}

GLOBAL int regions_switch(const Cpu *cpu, Thread *thread, __u32 what) {
    const __u32 open = thread ? thread->open_regions : 0;
    FOR_EACH_BIT(region, open, REGIONS_MAX)
        region_switch(cpu, thread, region, what);
    return 0;
}

/* 1 + the site of the syscall that the current thread is in, or 0. The saved registers tell it even
 * before sys_enter, where seccomp runs. */
GLOBAL int current_syscall(void) {
    const struct task_struct *task = bpf_get_current_task_btf();
    const __u32 number = call_number(task);
    return (__s32)number < 0 || !task->mm ? 0 : (int)site_of_call(task, number) + 1;
}

/* Returns the region's profile if that takes in the thread, which then has a Pass. */
GLOBAL int region_admit(const Cpu *cpu, Thread *thread, __u64 region) {
    if (!cpu || !thread || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];
    const __u32 profile =
        scope_on_cpu(cpu, thread->scope) & profiles_as_of(thread->serial) & (1U << (own->profile % 16));
    if (own->serial == 0 || !profile || !scope_narrow(thread, profile))
        return 0;

    Counts *counts = counts_of(cpu, own->profile, FIRST_REGION_SITE + region);
    if (counts)
        __sync_fetch_and_add(&counts->runtime, 1);
    if ((thread->known_regions >> region) & 1)
        return (int)profile;

    const PassKey key = {thread->task, region};
    if (bpf_map_update_elem(&passes, &key, blank, BPF_ANY) == 0)
        __sync_fetch_and_or(&thread->known_regions, 1U << region);
    else
        __sync_fetch_and_add(&probe_stats.no_memory, 1);
    return (int)profile;
}

/* A recursion is deeper on the stack. A pass that an exception or a longjmp has ended is no longer there. */
GLOBAL int spot_is_inside(const Spot *spot, const Opening *opening, __u32 is_user_function) {
    if (!spot || !opening)
        return false;
    if (!is_user_function)
        return spot->stack < opening->stack || spot->address != opening->address;
    return spot->stack < opening->stack &&
           frame_returns_to(opening->stack + spot->stack_top, opening->address, spot->frame);
}

GLOBAL int pass_open(Cpu *cpu, Thread *thread, Pass *pass, const Spot *spot, __u32 profile) {
    __u64 region = spot ? spot->region : REGIONS_MAX;
    if (!cpu || !thread || !pass || !spot || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];
    const OpeningKey key = opening_key(spot->goroutine ?: spot->stack, region);
    Window *window = &pass->measurement.window;

    site_begin(cpu, &pass->measurement, FIRST_REGION_SITE + region, profile, 0);
    const Opening opening = {key.frame, spot->stack, spot->address, bpf_ktime_get_ns(), own->serial, 1};
    pass->opening = opening;
    pass->innermost = spot->stack;
    pass->is_goroutine = spot->goroutine != 0;
    pass->trap = spot->trap;
    pass->inside = own->is_kernel ? current_syscall() : 0;
    if (!own->is_kernel) {
        opening_lose(cpu, bpf_map_lookup_elem(&openings, &key), region);
        if (bpf_map_update_elem(&openings, &key, &opening, BPF_ANY) != 0)
            return site_lose(cpu, &pass->measurement, LOSS_UNSEEN_END);
    }

    pass->trapped = thread->trapped;
    window_reset(window);
    __sync_fetch_and_or(&thread->open_regions, 1U << region);
    counters_open(cpu, &window->at);
    if (READ_ONCE(window->switches) != 0)
        window->loss = LOSS_PREEMPTED;
    return 0;
}

GLOBAL int region_begin(const Spot *spot) {
    Thread *thread = thread_find(bpf_get_current_task_btf());
    Cpu *cpu = this_cpu();
    __u64 region = spot ? spot->region : REGIONS_MAX;
    if (!spot || !cpu || !thread || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];

    windows_charge(cpu, thread, spot->trap);
    const __u32 profile = region_admit(cpu, thread, region);
    Pass *pass = profile ? pass_find(thread, region) : NULL;
    if (!pass)
        return 0;

    bool has_window = false;
    Opening *opening = opening_find(thread, pass, spot, region, &has_window);
    if (opening && own->loops_to_entry && spot->stack == opening->stack && spot->address == opening->address)
        return 0;
    if (opening && spot_is_inside(spot, opening, own->is_function && !own->is_kernel)) {
        opening->depth++;
        if (has_window)
            pass->innermost = spot->stack;
        return 0;
    }
    pass_close(thread, region);
    opening_lose(cpu, opening, region);
    return pass_open(cpu, thread, pass, spot, profile);
}

static __always_inline void pass_record(Cpu *cpu, Thread *thread, Pass *pass) {
    if (unlikely(pass->sample.choice.profiles & CALIBRATION_BIT))
        calibration_note(&pass->sample, SITE_REGION);
    else
        site_record(cpu, &pass->sample, thread);
}

GLOBAL int pass_end(Cpu *cpu, Thread *thread, Pass *pass, __u64 region) {
    if (!cpu || !thread || !pass || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const __u32 switches = READ_ONCE(pass->measurement.window.switches);

    counters_close(cpu, &pass->now);
    pass->cpu = cpu->id;
    pass->cpu_switches = cpu->head.switches.count;
    pass_close(thread, region);
    const __u32 loss = READ_ONCE(pass->measurement.window.switches) != switches
                           ? LOSS_PREEMPTED
                           : site_end(cpu, &pass->measurement, &pass->now, &pass->sample);
    opening_delete(pass->opening.frame, region);
    if (loss)
        return site_lose(cpu, &pass->measurement, loss);
    pass_deduct(pass, thread);
    pass->sample.facts.inside = pass->inside;
    pass->sample.bias = BIAS_TRAP + pass->trap;
    pass_record(cpu, thread, pass);
    return 0;
}

/* Of `pass` it uses only the sample, since the window there may be another's. */
GLOBAL int pass_end_by_clock(Cpu *cpu, Thread *thread, Pass *pass, const Opening *opening, __u64 region) {
    if (!cpu || !thread || !pass || !opening || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    Sample *sample = &pass->sample;
    __u64 profile = config.regions[region].profile;
    if (OUT_OF_RANGE(profile, PROFILE_BITS))
        return 0;

    sample_describe(cpu, FIRST_REGION_SITE + region, sample);
    sample->raw[SOURCE_WALL_TIME] = bpf_ktime_get_ns() - opening->began_ns;
    sample->bias = BIAS_TRAP + TRAP_EMULATED;
    sample->valid = 1U << SOURCE_WALL_TIME;
    sample->switches = 0;
    sample->runnable = 0;
    sample->charges.any = false;
    sample->choice.weights[profile] = 1;
    opening_delete(opening->frame, region);
    thread_note_comm(thread);
    return record_sample(sample, thread, profile);
}

GLOBAL int region_end(const Spot *spot) {
    Thread *thread = thread_find(bpf_get_current_task_btf());
    Cpu *cpu = this_cpu();
    __u64 region = spot ? spot->region : REGIONS_MAX;
    if (!spot || !cpu || !thread || OUT_OF_RANGE(region, REGIONS_MAX))
        return 0;
    const RegionConfig *own = &config.regions[region];

    bool has_window = false;
    Pass *pass =
        region_admit(cpu, thread, region) || pass_is_open(thread, region) ? pass_find(thread, region) : NULL;
    Opening *opening = pass ? opening_find(thread, pass, spot, region, &has_window) : NULL;
    if (!pass || !opening)
        return windows_charge(cpu, thread, spot->trap);

    /* The kernel follows only so many nested returns, so there too the stack has the last word. */
    const bool is_exact = own->is_function && !own->is_kernel;
    const bool is_inner =
        is_exact ? spot->stack < opening->stack
                 : --opening->depth > 0 &&
                       !(own->is_function && spot->stack >= opening->stack + RETURN_ADDRESS_SIZE);
    if (is_inner) {
        if (has_window)
            pass->innermost = spot->stack;
    } else if (is_exact &&
               (spot->leaves || spot->stack != opening->stack || spot->address != opening->address)) {
        if (has_window)
            pass_close(thread, region);
        opening_lose(cpu, opening, region);
    } else {
        if (has_window) {
            pass_end(cpu, thread, pass, region);
            windows_skip(cpu, thread, pass);
        } else
            pass_end_by_clock(cpu, thread, pass, opening, region);
        if (!own->is_kernel)
            windows_charge(cpu, thread, CHARGE_PASS);
    }
    return windows_charge(cpu, thread, spot->trap);
}
