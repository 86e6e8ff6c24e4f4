#pragma once

/* Long calls under call sampling.
 *
 * One in so many calls is drawn, whatever it costs, so a rare long call is either missed or multiplied. The
 * sampler's timer hits a call in proportion to its length instead. Each is used for what it is good at: with
 * a timer period T and a sampling period P, the `limit` is T / P, and
 *
 *   a call that was drawn stands for itself, and for P - 1 others with at most `limit` of CPU time each;
 *   a call that was not drawn stands for T at each tick that came more than `limit` before its end.
 *
 * The sum is unbiased, and no sample adds more than T to it beyond its own cost. A call that was not drawn
 * gets a window at its first tick, from which its other events are scaled. Likewise a large byte count is
 * recorded whether or not its call was drawn, and then stands for no other. */

#include "bpf/site.h"

/* A window that opens at a tick holds the rest of the timer's interrupt, which must not pass for a long call.
 */
#define TAIL_LIMIT_MIN_NS 50000

/* Of a faster timer only some ticks are used, so that T, and what the ticks cost, stay about the same. */
#define TAIL_PERIOD_MIN_NS 10500000

/* T, or 0 with no timer. */
static __always_inline __u32 tail_period(__u32 timer_period_ns) {
    return timer_period_ns == 0 || timer_period_ns > TAIL_PERIOD_MIN_NS
               ? timer_period_ns
               : TAIL_PERIOD_MIN_NS / timer_period_ns * timer_period_ns;
}

/* Gives the current call a window that no profile has chosen, unless it has one. */
int tail_open(Cpu *cpu);
/* From the timer's interrupt, as its last act. */
int tail_tick(Cpu *cpu);
/* Offers the CPU's sample to these profiles too, with a weight of 0. */
int tail_offer(Cpu *cpu, __u32 profiles);
/* Makes the current call one that these profiles have chosen, so that they count it when it is lost. */
int tail_claim(Cpu *cpu, __u32 profiles);
/* For an offered sample: sets its weights for the profile. False if it stands for nothing there. */
int tail_weigh(Sample *sample, __u64 profile);
/* Then scales the sums of one group of its columns. */
int tail_scale(Sample *sample);

static __always_inline bool returns_large_count(Call call, __s64 returned) {
    return returned >= LARGE_BYTES && (call & TRAIT_BYTES) && (CALL_COUNTED(call) & config.sampled);
}
