#pragma once

/* The way of every call, pass and timeslice:
 *
 *   site_begin()    counts it, and draws the profiles that measure it
 *   (the caller reads the counters into the window, lets the work run, and reads them again)
 *   site_end()      turns the window into a sample, or gives the cause to hand to site_lose()
 *   site_record()   adds the sample and the site's bias to each profile's sums */

#include "bpf/budget.h"
#include "bpf/scope.h"
#include "bpf/window.h"

/* As a size: every profile measures it, with a weight of 1. */
#define SIZE_ALWAYS 0xffffffffU

/* Returns the profiles that chose it. `size` is in bytes, or 0 if it has none. */
int site_begin(Cpu *cpu, Measurement *measurement, __u32 site, __u32 profiles, __u32 size);
/* Returns a LossCause. */
int site_end(const Cpu *cpu, const Measurement *measurement, const Reading *now, Sample *ret);
int site_lose(const Cpu *cpu, Measurement *measurement, __u32 cause);
/* In record.bpf.c. */
int record_sample(Sample *sample, Thread *thread, __u64 profile);

/* All of a sample that does not come from its window. */
static __always_inline void sample_describe(const Cpu *cpu, __u64 site, Sample *ret) {
    ret->kind = config.sites[site].kind;
    ret->bias = config.sites[site].bias;
    ret->epoch = cpu->epoch;
    ret->cpu_class = cpu->tail.classes[cpu->epoch & 1];
    ret->returned = 0;
    ret->bytes = 0;
    ret->timer_period_ns = cpu->head.timer_period_ns;
    ret->is_offered = false;
    ret->facts = (RowKey){.site = site, .cpu = cpu->id};
}

/* For the hidden profile, in place of site_record(). */
static __always_inline void calibration_note(const Sample *sample, SiteKind kind) {
    HiddenWindow *last = &probe_stats.hidden[kind];
    __builtin_memcpy(last->raw, sample->raw, sizeof(sample->raw));
    last->valid = sample->valid;
    last->switches = sample->switches;
    last->count++;
}

static __always_inline const ClassBias *sample_class(const Sample *sample) {
    return &config.epochs[sample->epoch & 1].classes[sample->cpu_class % CPU_CLASSES];
}

/* The sample is the current thread's. */
static __always_inline void site_record(Cpu *cpu, Sample *sample, Thread *thread) {
    const __u32 profiles = sample->choice.profiles;
    const ClassBias *calibration = sample_class(sample);
    if (unlikely((sample->valid & ~TIME_SOURCES) != calibration->counting)) {
        sample->valid &= ~config.epochs[sample->epoch & 1].dependent;
        probe_stats.gave_way++;
    }
    sample->valid &= calibration->calibrated;
    thread_note_comm(thread);
    FOR_EACH_BIT(profile, profiles, PROFILE_BITS)
        record_sample(sample, thread, profile);
    if (profiles & config.budgeted)
        budget_spend(cpu, 1 + sample->switches);
}

static __always_inline void measured_call_reset(MeasuredCall *call) {
    read_arguments(bpf_get_current_task_btf(), call->arguments);
    call->fdtype = FDTYPE_NONE;
    call->has_path = false;
    call->has_file = false;
    call->ticks = (Ticks){0};
    window_reset(&call->measurement.window);
}

/* A member of Counts, or a loss with its cause added. */
typedef enum Outcome {
    OUTCOME_ERROR,
    OUTCOME_INTERRUPTED,
    OUTCOME_DENIED,
    OUTCOME_LOST,
} Outcome;

int count_outcome_for(const Cpu *cpu, __u32 profile, __u64 site, __u32 outcome);

static __always_inline void count_outcome(const Cpu *cpu, __u32 profiles, __u32 site, __u32 outcome) {
    FOR_EACH_BIT(profile, profiles, PROFILE_BITS)
        count_outcome_for(cpu, profile, site, outcome);
}

static __always_inline Counts *counts_of(const Cpu *cpu, __u32 profile, __u32 site) {
    const __u32 index = COUNTS_INDEX(cpu->id, site);
    struct CountTable *table = bpf_map_lookup_elem(&count_tables, &profile);
    return table ? bpf_map_lookup_elem(table, &index) : NULL;
}

int spare_site(__u64 owner);

/* The caller checks the range, for the verifier. */
static __always_inline __u64 site_of_call(const struct task_struct *task, __u32 number) {
    if (unlikely(in_compat_call(task)))
        return number < FIRST_X32_SITE - FIRST_COMPAT_SITE ? FIRST_COMPAT_SITE + number
                                                           : (__u32)spare_site(SPARE_OWNER(1, number));
    if (likely(number < FIRST_COMPAT_SITE))
        return number;
    if (X32_BIT == 0 || (__s32)number < (__s32)X32_BIT)
        return (__u32)spare_site(SPARE_OWNER(0, number));
    number -= X32_BIT;
    return number < FIRST_SPARE_SITE - FIRST_X32_SITE ? FIRST_X32_SITE + number
                                                      : (__u32)spare_site(SPARE_OWNER(2, number));
}

static __always_inline const BiasTable *sample_biases(const Sample *sample) {
    __u64 kind = sample->bias;
    return &sample_class(sample)->tables[OUT_OF_RANGE(kind, BIAS_KINDS) ? BIAS_NONE : kind];
}

static __always_inline __u64 sample_charged(const Sample *sample, __u64 source) {
    const __u64 *costs = sample_class(sample)->charges[source];
    __u64 sum = 0;

#pragma unroll
    for (__u32 charge = 0; charge < CHARGE_KINDS; charge++)
        sum += costs[charge] * sample->charges.counts[charge];
    return sum;
}

static __always_inline __u64 sample_bias(const Sample *sample, const BiasTable *biases, __u64 source) {
    const __u64 own = biases->window[source] + biases->each_switch[source] * sample->switches;
    return unlikely(sample->charges.any) ? own + sample_charged(sample, source) : own;
}

/* Net ns. The two times differ in their bias only at a switch. */
static __always_inline __s64 sample_off_cpu(const Sample *sample) {
    const BiasTable *biases = sample_biases(sample);
    const __s64 each = (__s64)(biases->each_switch[SOURCE_WALL_TIME] - biases->each_switch[SOURCE_CPU_TIME]);
    return (__s64)(sample->raw[SOURCE_WALL_TIME] - sample->raw[SOURCE_CPU_TIME]) -
           (each * sample->switches >> BIAS_SHIFT);
}
