#include "daemon/bpf/stats-map.h"

#include <sys/mman.h>

#include "daemon/bpf/internal.h"

struct Arena {
    Probe *probe;
    unsigned profile;
    unsigned columns;
    unsigned groups; /* that have been made */
    char *bytes[GROUPS_MAX];
    Counts *counts;
};

DEFINE_CLEANUP(Arena, arena_free)

#define AT(arena, group, Type, offset) ((Type *)((arena)->bytes[group] + (offset)))

uint64_t arena_counts_bytes(unsigned cpu_limit) {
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

int arena_new(Probe *probe, unsigned profile, unsigned columns, Arena **ret, Error *error) {
    const MapShape pages = arena_shape(probe_cpu_limit(probe));
    const MapShape table = counts_shape(probe_cpu_limit(probe));
    void *mapping = NULL;

    CLEANUP(arena_freep) Arena *arena = malloc(sizeof(Arena));
    if (!arena)
        return error_no_memory(error);
    *arena = (Arena){.probe = probe, .profile = profile, .columns = columns};

    while (arena->groups < howmany(columns, GROUP_COLUMNS)) {
        const int r =
            array_add(probe->bpf->maps.arenas, ARENA_NUMBER(profile, arena->groups), &pages, &mapping, error);
        if (r < 0)
            return r;
        arena->bytes[arena->groups++] = mapping;
    }
    const int r = array_add(probe->bpf->maps.count_tables, profile, &table, &mapping, error);
    if (r < 0)
        return r;

    arena->counts = mapping;
    probe_config(probe)->profiles[profile].columns = columns;
    *ret = TAKE_PTR(arena);
    return 0;
}

bool arena_is_lead(const Arena *arena) {
    return probe_config(arena->probe)->lead == 1U << arena->profile;
}

static Call lead_call(const Arena *arena, unsigned slot) {
    const Rule *rule = &probe_config(arena->probe)->rules[slot];
    const unsigned counted = rule->profiles & 1U << arena->profile;
    const Call period = counted ? rule->periods[arena->profile] : 0;
    return MAKE_CALL(CALL_ENTERED | rule->flags, slot, counted) | period << CALL_PERIOD_SHIFT;
}

void arena_set_period(Arena *arena, unsigned slot, uint16_t period) {
    __u16 *place = &probe_config(arena->probe)->rules[slot].periods[arena->profile];

    /* Every CPU reads these lines at every call, so they are written only for a change. */
    if (*place == period)
        return;
    *place = period;
    if (!arena_is_lead(arena) || slot >= LEAD_SLOTS)
        return;
    const Call call = lead_call(arena, slot);
    for (unsigned cpu = 0; cpu < probe_cpu_limit(arena->probe); cpu++)
        __atomic_store_n(&probe_cpu_tail(arena->probe, cpu)->lead[slot].call, call, __ATOMIC_RELAXED);
}

void arena_offer_lead(Arena *arena) {
    Config *config = probe_config(arena->probe);
    if (config->lead != 0)
        return;

    for (unsigned cpu = 0; cpu < probe_cpu_limit(arena->probe); cpu++) {
        CpuHead *head = probe_cpu(arena->probe, cpu);
        head->quanta = 0;
        head->runtime = 0;
        for (unsigned slot = 0; slot < LEAD_SLOTS; slot++)
            probe_cpu_tail(arena->probe, cpu)->lead[slot] = (LeadSlot){.call = lead_call(arena, slot)};
    }
    __atomic_store_n(&config->lead, 1U << arena->profile, __ATOMIC_RELEASE);
    probe_publish(arena->probe);
}

void arena_free(Arena *arena) {
    const struct probe_bpf *bpf = arena->probe->bpf;
    const unsigned cpus = probe_cpu_limit(arena->probe);

    if (arena_is_lead(arena)) {
        probe_config(arena->probe)->lead = 0;
        probe_publish(arena->probe);
    }
    if (arena->counts)
        array_remove(bpf->maps.count_tables, arena->profile, arena->counts, arena_counts_bytes(cpus));
    for (unsigned group = 0; group < arena->groups; group++)
        array_remove(bpf->maps.arenas, ARENA_NUMBER(arena->profile, group), arena->bytes[group],
                     ARENA_SIZE(cpus));
    free(arena);
}

uint64_t arena_bytes(const Arena *arena) {
    const unsigned cpus = probe_cpu_limit(arena->probe);
    return arena->groups * ARENA_SIZE(cpus) + arena_counts_bytes(cpus);
}

ArenaHeader *arena_header(const Arena *arena) {
    return (ArenaHeader *)arena->bytes[0];
}

static void add_words(__u64 *sum, const __u64 *more, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(__u64); i++)
        sum[i] += __atomic_load_n(&more[i], __ATOMIC_RELAXED);
}

#define ADD(sum, more) add_words((__u64 *)(sum), (const __u64 *)(more), sizeof(*(sum)))

static const SlotInfo *info_of(const Arena *arena, unsigned slot) {
    return &AT(arena, 0, Shared, ARENA_SHARED(slot))->info;
}

static void add_lead_counts(Counts *counts, const Probe *probe, unsigned cpu, unsigned slot) {
    if (slot < LEAD_SLOTS) {
        const LeadSlot *lead = &probe_cpu_tail(probe, cpu)->lead[slot];
        ADD(&counts->errors, &lead->errors);
        ADD(&counts->started, &lead->started);
        ADD(&counts->calls, &lead->calls);
    } else if (slot == SLOT_QUANTUM) {
        ADD(&counts->calls, &probe_cpu(probe, cpu)->quanta);
        ADD(&counts->runtime, &probe_cpu(probe, cpu)->runtime);
    }
}

static void add_counts(Counts *counts, const Arena *arena, unsigned slot) {
    const unsigned cpus = probe_cpu_limit(arena->probe);

    for (unsigned cpu = 0; cpu < cpus; cpu++)
        ADD(counts, &arena->counts[COUNTS_INDEX(cpu, slot)]);
    for (unsigned cpu = 0; arena_is_lead(arena) && cpu < cpus; cpu++)
        add_lead_counts(counts, arena->probe, cpu, slot);
}

uint64_t arena_calls(const Arena *arena, unsigned slot) {
    Counts counts = {0};

    add_counts(&counts, arena, slot);
    return counts.calls;
}

void arena_read(const Arena *arena, unsigned slot, SlotSums *ret) {
    const unsigned cpus = probe_cpu_limit(arena->probe);

    /* In the reverse of the order in which the probe writes them. */
    *ret = (SlotSums){0};
    for (unsigned group = 0; group < arena->groups; group++) {
        ADD(&ret->rowless[group], AT(arena, group, Sums, ARENA_ROWLESS(slot)));
        for (unsigned cpu = 0; cpu < cpus; cpu++)
            ADD(&ret->sums[group], AT(arena, group, Sums, ARENA_SUMS(cpu, slot)));
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    for (unsigned column = 0; column < arena->columns; column++)
        ADD(&ret->spreads[column], arena_spread(arena, slot, column));
    ADD(&ret->info, info_of(arena, slot));
    add_counts(&ret->counts, arena, slot);
}

const Spread *arena_spread(const Arena *arena, unsigned slot, unsigned column) {
    const Shared *shared = AT(arena, column / GROUP_COLUMNS, Shared, ARENA_SHARED(slot));
    return &shared->spreads[column % GROUP_COLUMNS];
}

const __u64 *arena_histogram(const Arena *arena, unsigned slot, unsigned column) {
    const uint64_t number = info_of(arena, slot)->histogram - 1;
    if (number >= HISTOGRAMS_MAX)
        return NULL;
    if (column == arena->columns)
        return AT(arena, 0, __u64, ARENA_ERRNO(number, 0));
    const Histograms *histograms = AT(arena, column / GROUP_COLUMNS, Histograms, ARENA_HISTOGRAMS(number));
    return histograms->buckets[column % GROUP_COLUMNS];
}
