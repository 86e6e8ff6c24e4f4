#pragma once

/* What the probe sums for each site, in arrays that the daemon maps. */

#include "bpf/shared/stacks.h"

/* ---- A profile's counts are an array of their own. It has one size in all profiles, so the kernel compiles
 * a lookup to a few instructions. ---- */

typedef struct Counts {
    __u64 calls;
    __u64 started; /* calls chosen for measuring */
    __u64 errors;
    __u64 interrupted;
    __u64 denied;
    __u64 lost;    /* started, and then dropped */
    __u64 runtime; /* of all timeslices, measured or not. For a region, the traps that its probes took */
} Counts;

#define COUNTS_INDEX(cpu, site) ((cpu)*SITES + (site))

/* Why a measurement was dropped. */
typedef enum LossCause {
    LOSS_NONE,
    LOSS_UNSEEN_SWITCH,
    LOSS_UNSEEN_END,
    LOSS_PROBE_SKIPPED,
    LOSS_PREEMPTED,
    LOSS_CREDENTIALS,
    LOSS_CAUSES,
} LossCause;

/* ---- A profile has a stats map for each group of columns: an array of pages. It holds, in this order:
 *
 *   StatsHeader   SiteStats[site]   Sums[site], for what found no row   Sums[site], for the other calls of
 *   a weight above 1   Histograms[number]   __u64[number][errno bucket]   Sums[cpu][site]
 *
 * Only the first group's header and errnos are used. Every size is a power of two, so nothing straddles a
 * page. All stats maps are of one size too, like the counts. ---- */

#define STATS_MAP_NUMBER(profile, group) ((profile)*GROUPS_MAX + (group))
#define STATS_PAGE 16384

/* Stack samples that found the ring full. */
typedef struct StacksLost {
    __u64 weight;
    __u64 samples;
} StacksLost;

typedef struct ProfileStats {
    __u64 rows_made;
    __u64 table_full;
    __u64 trace_lost;
    __u64 saw_seccomp;
    __u64 lost[SITE_KINDS][LOSS_CAUSES];
    StacksLost stacks_lost[STACK_SOURCES];
} ProfileStats;

typedef struct StatsHeader {
    __u8 touched[SITES]; /* saves the daemon reading sites that no CPU has used */
    __u64 histograms_taken;
    __u64 sweep_at; /* the value of `rows_made` at which to wake the daemon */
    ProfileStats stats;
} __attribute__((aligned(2048))) StatsHeader;

typedef struct SiteInfo {
    __u64 histogram;     /* 0 before its first use; then its number + 1 */
    __u64 excess_weight; /* the sum of w(w - 1), which is 0 while every call is measured */
    __u64 excess_bytes;  /* likewise times the bytes, and times the timer's period in µs */
    __u64 excess_timer;
    __u64 runnable; /* net ns; weighted, like all below */
    __u64 drawn_runnable;
    __u64 rowless_runnable;
    __u64 rowless_errors;
} SiteInfo;

/* A sum of squares outgrows 64 bits, and a carry could be read half done. So values of three sizes go to
 * three sums: those below 2^20 as they are, those below 2^32 in units of 2^24, the rest in units of 2^48. */
#define SQUARE_SUMS 3
#define SQUARE_SHIFT 24

/* Of one column. */
typedef struct Moments {
    __u64 max;                  /* + 1, so that 0 is none */
    __u64 min;                  /* inverted, likewise */
    __u64 missing;              /* the weight of the calls in which the column was not valid */
    __u64 rowless_missing;      /* the part of that which found no row */
    __s64 lone;                 /* its net sum over the calls in which its partner was not valid */
    __u64 excess;               /* the sum of w(w - 1) times the raw value */
    __u64 squares[SQUARE_SUMS]; /* and times its square; see record_spread() */
} Moments;

/* What all CPUs add to. `info` is that of the first group. */
typedef struct SiteStats {
    Moments moments[GROUP_COLUMNS];
    SiteInfo info;
} __attribute__((aligned(512))) SiteStats;

/* Values below 16 have a bucket each; above, an octave has 8. The last one, from 2^42, has no end. */
#define HISTOGRAM_BUCKETS 320
/* Later sites share one more, which nobody reads. */
#define HISTOGRAMS_MAX 256

typedef struct Histograms {
    __u64 buckets[GROUP_COLUMNS][HISTOGRAM_BUCKETS];
    __u8 unused[1024];
} Histograms;

/* Where each thing in a stats map is, in bytes. */
#define STATS_ROUND(bytes) (((bytes) + STATS_PAGE - 1) / STATS_PAGE * STATS_PAGE)
#define STATS_SITE(site) (sizeof(StatsHeader) + (site) * sizeof(SiteStats))
#define STATS_ROWLESS(site) (STATS_SITE(SITES) + (site) * sizeof(Sums))
#define STATS_DRAWN(site) (STATS_ROWLESS(SITES) + (site) * sizeof(Sums))
#define STATS_HISTOGRAMS(number) (STATS_ROUND(STATS_DRAWN(SITES)) + (number) * sizeof(Histograms))
#define STATS_ERRNO(number, bucket) \
    (STATS_HISTOGRAMS(HISTOGRAMS_MAX + 1) + ((__u64)(number)*HISTOGRAM_BUCKETS + (bucket)) * sizeof(__u64))
#define STATS_SUMS(cpu, site) \
    (STATS_ROUND(STATS_ERRNO(HISTOGRAMS_MAX + 1, 0)) + ((__u64)(cpu)*SITES + (site)) * sizeof(Sums))
#define STATS_SIZE(cpu_limit) STATS_ROUND(STATS_SUMS(cpu_limit, 0))

/* ---- What the probe counts for all profiles together. ---- */

/* The last window of the hidden profile, of one SiteKind. */
typedef struct HiddenWindow {
    __u64 count;
    __u64 raw[SOURCES_MAX];
    __u32 valid;
    __u32 switches;
} HiddenWindow;

typedef struct ProbeStats {
    __u64 threads;
    __u64 no_memory;      /* calls and passes for which the kernel had no memory */
    __u64 cgroups_missed; /* events that did not reach the daemon */
    __u64 recording_ns;   /* over a sample of the measured calls */
    __u64 recordings;
    __u64 windows;  /* of profiles with Measure=auto */
    __u64 gave_way; /* changes whenever a window lacks a counter that it should have had */
    HiddenWindow hidden[SITE_REGION + 1];
} __attribute__((aligned(64))) ProbeStats;

/* ---- The buckets of a histogram. ---- */

#define FORMULA static inline __attribute__((always_inline))

/* For a value below 2^20. Halves it until it is below 16, in steps that are few for the usual values. */
FORMULA __u64 small_bucket(__u64 value) {
    __u64 bucket = 0;
    if (__builtin_expect(value > 255, 0)) {
        const __u64 shift = value > 65535 ? 12 : value > 4095 ? 8 : 4;
        value >>= shift;
        bucket = shift * 8;
    }
    const __u64 bit_lengths = 0x4444444433332210; /* of 0 to 15 */
    const __u64 shift = (bit_lengths >> ((value >> 2) & 60)) & 15;
    return bucket + shift * 8 + (value >> shift);
}

FORMULA __u64 histogram_bucket(__u64 value) {
    __u64 shift = 0;
    if (__builtin_expect(value >> 20 != 0, 0)) {
        if (value >> 42)
            return HISTOGRAM_BUCKETS - 1;
        shift = value >> 31 ? 24 : 13;
    }
    return shift * 8 + small_bucket(value >> shift);
}

/* Failed calls have a bucket for each errno. Those from 512, which the kernel means for itself and sometimes
 * leaks, follow 255; bucket 0 takes the rest. */
FORMULA __u32 errno_bucket(__u32 number) {
    if (number < 256)
        return number;
    return number >= 512 && number < 256 + HISTOGRAM_BUCKETS ? number - 256 : 0;
}

FORMULA __u32 bucket_errno(__u32 bucket) {
    return bucket < 256 ? bucket : bucket + 256;
}
