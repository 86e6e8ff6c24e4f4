#include "daemon/bpf/stats-map.h"

#include <sys/mman.h>

#include "daemon/bpf/skeleton.h"

struct StatsMap {
    Probe *probe;
    unsigned profile;
    unsigned columns;
    unsigned groups; /* that have been made */
    char *bytes[GROUPS_MAX];
    Counts *counts;
};

DEFINE_CLEANUP(StatsMap, stats_map_free)

#define AT(stats, group, Type, offset) ((Type *)((stats)->bytes[group] + (offset)))

uint64_t stats_map_counts_bytes(unsigned cpu_limit) {
    return COUNTS_INDEX(cpu_limit, 0) * sizeof(Counts);
}

static int array_add(const struct bpf_map *outer, unsigned index, const MapShape *shape, void **ret,
                     Error *error) {
    AUTO_CLOSE const int fd = inner_map_add(outer, index, shape, error);
    if (fd < 0)
        return fd;
    void *bytes =
        mmap(NULL, (size_t)shape->entries * shape->value_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        const int r = probe_error(error, errno, "map a profile's sums");
        inner_map_remove(outer, index);
        return r;
    }
    *ret = bytes;
    return 0;
}

static void array_remove(const struct bpf_map *outer, unsigned index, void *bytes, uint64_t size) {
    inner_map_remove(outer, index);
    munmap(bytes, size);
}

int stats_map_new(Probe *probe, unsigned profile, unsigned columns, StatsMap **ret, Error *error) {
    const MapShape pages = stats_map_shape(probe->cpu_limit);
    const MapShape table = counts_shape(probe->cpu_limit);
    void *mapping = NULL;

    CLEANUP(stats_map_freep) StatsMap *stats = malloc(sizeof(StatsMap));
    if (!stats)
        return error_no_memory(error);
    *stats = (StatsMap){.probe = probe, .profile = profile, .columns = columns};

    while (stats->groups < howmany(columns, GROUP_COLUMNS)) {
        const int r = array_add(probe->bpf->maps.stats_maps, STATS_MAP_NUMBER(profile, stats->groups), &pages,
                                &mapping, error);
        if (r < 0)
            return r;
        stats->bytes[stats->groups++] = mapping;
    }
    const int r = array_add(probe->bpf->maps.count_tables, profile, &table, &mapping, error);
    if (r < 0)
        return r;

    stats->counts = mapping;
    probe->config->profiles[profile].columns = columns;
    *ret = TAKE_PTR(stats);
    return 0;
}

static bool stats_map_is_primary(const StatsMap *stats) {
    return stats->probe->config->primary == 1U << stats->profile;
}

static Call primary_call(const StatsMap *stats, unsigned site) {
    const Site *own = &stats->probe->config->sites[site];
    const unsigned counted = own->profiles & 1U << stats->profile;
    const Call period = counted ? own->periods[stats->profile] : 0;
    return MAKE_CALL(CALL_ENTERED | own->traits, site, counted) | period << CALL_PERIOD_SHIFT;
}

void stats_map_set_period(StatsMap *stats, unsigned site, uint16_t period) {
    __u16 *place = &stats->probe->config->sites[site].periods[stats->profile];

    /* Every CPU reads these lines at every call, so they are written only for a change. */
    if (*place == period)
        return;
    *place = period;
    if (!stats_map_is_primary(stats) || site >= PRIMARY_SITES)
        return;
    const Call call = primary_call(stats, site);
    for (unsigned cpu = 0; cpu < stats->probe->cpu_limit; cpu++)
        __atomic_store_n(&probe_cpu_tail(stats->probe, cpu)->primary[site].call, call, __ATOMIC_RELAXED);
}

void stats_map_offer_primary(StatsMap *stats) {
    ProbeConfig *config = stats->probe->config;
    if (config->primary != 0)
        return;

    for (unsigned cpu = 0; cpu < stats->probe->cpu_limit; cpu++) {
        CpuHead *head = probe_cpu(stats->probe, cpu);
        head->timeslices = 0;
        head->runtime = 0;
        for (unsigned site = 0; site < PRIMARY_SITES; site++)
            probe_cpu_tail(stats->probe, cpu)->primary[site] =
                (PrimarySite){.call = primary_call(stats, site)};
    }
    __atomic_store_n(&config->primary, 1U << stats->profile, __ATOMIC_RELEASE);
    skeleton_publish(stats->probe);
}

void stats_map_free(StatsMap *stats) {
    const struct probe_bpf *bpf = stats->probe->bpf;
    const unsigned cpus = stats->probe->cpu_limit;

    if (stats_map_is_primary(stats)) {
        stats->probe->config->primary = 0;
        skeleton_publish(stats->probe);
    }
    if (stats->counts)
        array_remove(bpf->maps.count_tables, stats->profile, stats->counts, stats_map_counts_bytes(cpus));
    for (unsigned group = 0; group < stats->groups; group++)
        array_remove(bpf->maps.stats_maps, STATS_MAP_NUMBER(stats->profile, group), stats->bytes[group],
                     STATS_SIZE(cpus));
    free(stats);
}

uint64_t stats_map_bytes(const StatsMap *stats) {
    const unsigned cpus = stats->probe->cpu_limit;
    return stats->groups * STATS_SIZE(cpus) + stats_map_counts_bytes(cpus);
}

static StatsHeader *header_of(const StatsMap *stats) {
    return (StatsHeader *)stats->bytes[0];
}

ProfileStats stats_map_profile(const StatsMap *stats) {
    return header_of(stats)->stats;
}

void stats_map_plan_sweep(StatsMap *stats, uint64_t rows_made) {
    header_of(stats)->sweep_at = rows_made;
}

bool stats_map_has_site(const StatsMap *stats, unsigned site) {
    return site == TIMESLICE_SITE || header_of(stats)->touched[site];
}

static void add_words(__u64 *sum, const __u64 *more, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(__u64); i++)
        sum[i] += __atomic_load_n(&more[i], __ATOMIC_RELAXED);
}

#define ADD(sum, more) add_words((__u64 *)(sum), (const __u64 *)(more), sizeof(*(sum)))

static const SiteInfo *info_of(const StatsMap *stats, unsigned site) {
    return &AT(stats, 0, SiteStats, STATS_SITE(site))->info;
}

static void add_primary_counts(Counts *counts, const Probe *probe, unsigned cpu, unsigned site) {
    if (site < PRIMARY_SITES) {
        const PrimarySite *primary = &probe_cpu_tail(probe, cpu)->primary[site];
        ADD(&counts->errors, &primary->errors);
        ADD(&counts->started, &primary->started);
        const uint64_t calls = __atomic_load_n(&primary->calls, __ATOMIC_RELAXED);
        counts->calls += calls - (calls > 0);
    } else if (site == TIMESLICE_SITE) {
        ADD(&counts->calls, &probe_cpu(probe, cpu)->timeslices);
        ADD(&counts->runtime, &probe_cpu(probe, cpu)->runtime);
    }
}

static void add_counts(Counts *counts, const StatsMap *stats, unsigned site) {
    const unsigned cpus = stats->probe->cpu_limit;

    for (unsigned cpu = 0; cpu < cpus; cpu++)
        ADD(counts, &stats->counts[COUNTS_INDEX(cpu, site)]);
    for (unsigned cpu = 0; stats_map_is_primary(stats) && cpu < cpus; cpu++)
        add_primary_counts(counts, stats->probe, cpu, site);
}

uint64_t stats_map_calls(const StatsMap *stats, unsigned site) {
    Counts counts = {0};

    add_counts(&counts, stats, site);
    return counts.calls;
}

void stats_map_read(const StatsMap *stats, unsigned site, SiteSums *ret) {
    const unsigned cpus = stats->probe->cpu_limit;

    /* In the reverse of the order in which the probe writes them. */
    *ret = (SiteSums){0};
    for (unsigned group = 0; group < stats->groups; group++) {
        ADD(&ret->drawn[group], AT(stats, group, Sums, STATS_DRAWN(site)));
        ADD(&ret->rowless[group], AT(stats, group, Sums, STATS_ROWLESS(site)));
        for (unsigned cpu = 0; cpu < cpus; cpu++)
            ADD(&ret->sums[group], AT(stats, group, Sums, STATS_SUMS(cpu, site)));
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    for (unsigned column = 0; column < stats->columns; column++)
        ret->moments[column] = stats_map_moments(stats, site, column);
    ADD(&ret->info, info_of(stats, site));
    add_counts(&ret->counts, stats, site);
}

Moments stats_map_moments(const StatsMap *stats, unsigned site, unsigned column) {
    return AT(stats, column / GROUP_COLUMNS, SiteStats, STATS_SITE(site))->moments[column % GROUP_COLUMNS];
}

bool stats_map_histogram(const StatsMap *stats, unsigned site, unsigned column,
                         double ret[HISTOGRAM_BUCKETS]) {
    const uint64_t number = info_of(stats, site)->histogram - 1;
    if (number >= HISTOGRAMS_MAX)
        return false;

    const __u64 *weights = column == stats->columns
                               ? AT(stats, 0, __u64, STATS_ERRNO(number, 0))
                               : AT(stats, column / GROUP_COLUMNS, Histograms, STATS_HISTOGRAMS(number))
                                     ->buckets[column % GROUP_COLUMNS];
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        ret[i] = (double)weights[i];
    return true;
}
