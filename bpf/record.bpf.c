/* Adding a sample to a profile: to its site's sums, moments and histograms, and to its row.
 *
 * Where returns are mitigated, a call costs more than the work of a small function. So the usual sample goes
 * through few functions, and what is rare has its own. */

#include "bpf/row.h"
#include "bpf/sampler/tail.h"
#include "bpf/trace.h"

#define SINGLE_MISSING (~0ULL)

/* For the columns of the sample's group. */
#define FOR_EACH_PLACE(place, sample)                                                                \
    _Pragma("nounroll") for (__u64 place = 0; (place) < GROUP_COLUMNS && (place) < (sample)->places; \
                             (place)++)

static __always_inline __s64 net_count(__u64 raw, __u64 bias) {
    return (__s64)(raw - ((bias + (1U << BIAS_SHIFT) / 2) >> BIAS_SHIFT));
}

/* With no branch: the net cost of a cheap call is on either side of 0 by chance. */
static __always_inline __u64 at_least_0(__s64 value) {
    __s64 sign = value >> 63;
    barrier_var(sign);
    return value & ~sign;
}

/* Fills in the sample's part for one group of columns. */
static __always_inline void sample_set_columns(Sample *sample, const __u8 sources[GROUP_COLUMNS]) {
    const BiasTable *biases = sample_biases(sample);
    const __u64 drawn = sample->drawn;
    const __u64 weight = unlikely(sample->is_offered) ? 1 : drawn;
    Sums *sums = &sample->row.sums;

    *sums = (Sums){.measured = 1,
                   .weight = sample->weight,
                   .switches = drawn * sample->switches,
                   .bytes = (sample->is_offered && sample->has_exact_bytes ? 1 : drawn) * sample->bytes};
    sample->row.runnable = sample->key.group == 0 ? drawn * sample->runnable : 0;
    sample->key.missing = 0;
    FOR_EACH_PLACE(place, sample) {
        __u64 source = sources[place];
        if (unlikely(OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1))) {
            sample->key.missing |= 1U << place;
            sample->singles[place] = SINGLE_MISSING;
            continue;
        }
        const __u64 raw = sample->raw[source];
        const __u64 bias = sample_bias(sample, biases, source);
        sample->column_raw[place] = raw;
        sample->singles[place] = at_least_0(net_count(raw, bias) + (__s64)biases->rare[source]);
        sums->raw[place] = raw * weight;
        sums->bias[place] = bias * weight;
    }
    if (unlikely(sample->is_offered))
        tail_scale(sample);
}

static __always_inline void raise_to(__u64 *place, __u64 value) {
    for (int attempt = 0; attempt < 3; attempt++) {
        const __u64 old = READ_ONCE(*place);
        if (likely(old >= value) || __sync_val_compare_and_swap(place, old, value) == old)
            return;
    }
}

GLOBAL int record_extreme(Moments *moments, __u64 value) {
    if (moments) {
        raise_to(&moments->max, value + 1);
        raise_to(&moments->min, ~value);
    }
    return 0;
}

/* `a` is the larger. */
static __always_inline void add_product(Moments *moments, __u64 a, __u64 b) {
    if (likely(a >> 20 == 0))
        __sync_fetch_and_add(&moments->squares[0], a * b);
    else if (a >> 32 == 0)
        __sync_fetch_and_add(&moments->squares[1], a * b >> SQUARE_SHIFT);
    else
        __sync_fetch_and_add(&moments->squares[2], (a >> SQUARE_SHIFT) * (b >> SQUARE_SHIFT));
}

/* What the sampling error comes from: the cost that a drawn call stands for beyond its own, or for a call
 * that the timer caught, that of one tick. */
GLOBAL int record_spread(const Sample *sample, Moments *moments, __u64 place) {
    if (!sample || !moments || OUT_OF_RANGE(place, GROUP_COLUMNS))
        return 0;
    const __u64 sum = sample->row.sums.raw[place];
    if (likely(sample->drawn > 0)) {
        const __u64 others = sum - sample->column_raw[place];
        __sync_fetch_and_add(&moments->excess, others * sample->drawn);
        add_product(moments, others + others / (sample->drawn - 1), others);
    } else if (sample->tail_ticks > 0)
        add_product(moments, sum / sample->tail_ticks, sum / sample->tail_ticks);
    return 0;
}

GLOBAL int record_excess(const Sample *sample, SiteInfo *info) {
    if (!sample || !info)
        return 0;
    const __u64 excess = (__u64)sample->drawn * (sample->drawn - 1);
    __sync_fetch_and_add(&info->excess_weight, excess);
    __sync_fetch_and_add(&info->excess_timer, excess * (tail_period(sample->timer_period_ns) / 1000));
    if (sample->row.sums.bytes > sample->bytes)
        __sync_fetch_and_add(&info->excess_bytes, excess * sample->bytes);
    return 0;
}

/* A sampled profile's samples are rare, so they find every line cold, and each atomic addition would wait for
 * its own miss. Plain loads come first, whose misses overlap. */
GLOBAL int record_prefetch(const Sample *sample, const SiteStats *stats, const Histograms *histograms) {
    if (!sample || !stats || !histograms)
        return 0;
    FOR_EACH_PLACE(place, sample) {
        __u64 bucket = histogram_bucket(sample->singles[place]);
        (void)READ_ONCE(stats->moments[place].max);
        if (!OUT_OF_RANGE(bucket, HISTOGRAM_BUCKETS))
            (void)READ_ONCE(histograms->buckets[place][bucket]);
    }
    return 0;
}

static __always_inline void record_distribution(const Sample *sample, SiteStats *stats,
                                                Histograms *histograms) {
    if (sample->drawn != 1) {
        record_prefetch(sample, stats, histograms);
        FOR_EACH_PLACE(place, sample)
            if (sample->row.sums.raw[place] != 0)
                record_spread(sample, &stats->moments[place], place);
        /* Its window is only the end of the call. */
        if (sample->drawn == 0)
            return;
    }
    FOR_EACH_PLACE(place, sample) {
        const __u64 value = sample->singles[place];
        Moments *moments = &stats->moments[place];
        if (unlikely(value >= READ_ONCE(moments->max) || ~value > READ_ONCE(moments->min))) {
            if (value == SINGLE_MISSING)
                continue;
            record_extreme(moments, value);
        }
        __u64 bucket = histogram_bucket(sample->singles[place]);
        if (!OUT_OF_RANGE(bucket, HISTOGRAM_BUCKETS))
            __sync_fetch_and_add(&histograms->buckets[place][bucket], sample->drawn);
    }
}

/* For each column of a group in which any is missing. */
GLOBAL int record_gap(const Sample *sample, SiteStats *stats, __u64 profile, __u64 place) {
    if (!sample || !stats || OUT_OF_RANGE(profile, PROFILE_BITS) || OUT_OF_RANGE(place, GROUP_COLUMNS))
        return 0;
    Moments *moments = &stats->moments[place];
    if (sample->singles[place] == SINGLE_MISSING) {
        __sync_fetch_and_add(&moments->missing, sample->weight);
        return 0;
    }

    const ProfileConfig *own = &config.profiles[profile];
    __u64 column = (__u64)sample->key.group * GROUP_COLUMNS + place;
    if (OUT_OF_RANGE(column, SOURCES_MAX) || ((sample->valid >> own->partners[column]) & 1))
        return 0;
    __sync_fetch_and_add(&moments->lone,
                         net_count(sample->row.sums.raw[place], sample->row.sums.bias[place]));
    return 0;
}

GLOBAL int histogram_take(SiteInfo *info, __u32 profile) {
    StatsHeader *header = header_of(profile);
    if (info && header)
        __sync_val_compare_and_swap(&info->histogram, 0,
                                    __sync_fetch_and_add(&header->histograms_taken, 1) + 1);
    return 0;
}

/* The number of the site's histograms, which it takes at its first sample. */
static __always_inline __u32 histogram_of(SiteInfo *info, __u32 profile) {
    if (unlikely(info->histogram == 0))
        histogram_take(info, profile);
    const __u64 number = READ_ONCE(info->histogram) - 1;
    return number < HISTOGRAMS_MAX ? number : HISTOGRAMS_MAX;
}

GLOBAL int record_errno(const Sample *sample, __u32 profile) {
    struct StatsMap *map = stats_map_of(profile, 0);
    if (!sample || !map)
        return 0;
    const __u32 bucket = errno_bucket(sample->facts.result & RESULT_ERRNO);
    __u64 *count = STATS_AT(map, __u64, STATS_ERRNO(sample->histogram, bucket));
    if (count)
        __sync_fetch_and_add(count, sample->weight);
    return 0;
}

GLOBAL int record_drawn(const Sample *sample, SiteStats *stats, __u64 profile) {
    struct StatsMap *map = sample ? stats_map_of(profile, sample->key.group) : NULL;
    if (!map || !stats)
        return 0;
    Sums *drawn = STATS_AT(map, Sums, STATS_DRAWN(sample->facts.site));
    if (drawn)
        sums_add_shared(drawn, &sample->row.sums);
    if (sample->row.runnable != 0)
        __sync_fetch_and_add(&stats->info.drawn_runnable, sample->row.runnable);
    return 0;
}

GLOBAL int record_group(Sample *sample, Thread *thread, __u64 profile, __u64 group) {
    struct StatsMap *map = stats_map_of(profile, group);
    if (!sample || !map || OUT_OF_RANGE(profile, PROFILE_BITS) || OUT_OF_RANGE(group, GROUPS_MAX))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];
    Sums *sums = STATS_AT(map, Sums, STATS_SUMS(sample->facts.cpu, sample->facts.site));
    SiteStats *stats = STATS_AT(map, SiteStats, STATS_SITE(sample->facts.site));
    if (!sums || !stats)
        return 0;
    (void)READ_ONCE(sums->measured); /* see record_prefetch() */
    if (sample->key.group == 0)
        sample->histogram = histogram_of(&stats->info, profile);
    sample->places = own->columns - group * GROUP_COLUMNS;
    sample_set_columns(sample, &own->sources[group * GROUP_COLUMNS]);

    Histograms *histograms = STATS_AT(map, Histograms, STATS_HISTOGRAMS(sample->histogram));
    if (histograms && sample->kind != SITE_TIMESLICE)
        record_distribution(sample, stats, histograms);
    if (unlikely(sample->key.missing))
        FOR_EACH_PLACE(place, sample)
            record_gap(sample, stats, profile, place);
    if (READ_ONCE(sample->key.group) == 0) {
        if (sample->drawn > 1)
            record_excess(sample, &stats->info);
        if (sample->row.runnable != 0)
            __sync_fetch_and_add(&stats->info.runnable, sample->row.runnable);
        if (unlikely(sample->facts.result & RESULT_FAILED))
            record_errno(sample, profile);
    }

    /* Where preemption cannot be turned off, two threads of one CPU may be ending a region at once. */
    if (unlikely(sample->kind == SITE_REGION))
        sums_add_shared(sums, &sample->row.sums);
    else
        sums_add(sums, &sample->row.sums);

    if (own->has_rows && unlikely(!record_row(sample, thread, profile)))
        record_rowless(sample, profile);
    else if (sample->weight > 1 && sample->kind != SITE_TIMESLICE)
        record_drawn(sample, stats, profile);
    return 0;
}

static __always_inline void sample_make_key(Sample *sample, const Thread *thread, __u64 profile) {
    RowKey *key = &sample->key;

    *key = sample->facts;
    key->thread = thread->id;
    key->process_start = thread->process_start;
    key->tid = thread->tids[profile];
    key->pid = thread->pids[profile];
    key->renames = thread->renames;
    key->cgroup = thread->cgroup;
    __builtin_memcpy(__builtin_assume_aligned(key->comm, 8), thread->comm, COMM_SIZE);
    row_key_mask(key, &config.profiles[profile].key_mask);
    key->is_drawn = sample->weight > 1 || sample->kind == SITE_TIMESLICE;
}

GLOBAL int record_sample(Sample *sample, Thread *thread, __u64 profile) {
    if (!sample || !thread || OUT_OF_RANGE(profile, PROFILE_BITS))
        return 0;
    const ProfileConfig *own = &config.profiles[profile];

    sample->drawn = sample->weight = sample->choice.weights[profile];
    if (unlikely(sample->is_offered) && !tail_weigh(sample, profile))
        return 0;
    if (sample->switches != 0) {
        const __s64 off_cpu = sample_off_cpu(sample);
        sample->runnable = sample->runnable < off_cpu ? sample->runnable : off_cpu;
    }
    sample_make_key(sample, thread, profile);
#pragma unroll
    for (__u32 group = 0; group < GROUPS_MAX; group++) {
        if (group * GROUP_COLUMNS >= own->columns)
            break;
        sample->key.group = group;
        record_group(sample, thread, profile, group);
    }
    if (unlikely((own->traced_kinds >> sample->kind) & 1) && sample->drawn > 0)
        trace_sample(sample, thread, profile);
    return 0;
}
