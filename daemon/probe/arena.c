#include "daemon/probe/arena.h"

#include <string.h>
#include <sys/mman.h>

#include "daemon/probe/internal.h"

struct Arena {
    Probe *probe;
    unsigned profile;
    ArenaLayout layout;
    uint64_t size;
    char *bytes;
    Counts *counts;
};

#define AT(arena, Type, offset) ((const Type *)((arena)->bytes + (offset)))

uint64_t arena_plan(unsigned cpu_limit, unsigned columns, ArenaLayout *ret) {
    *ret = (ArenaLayout){.columns = columns, .groups = howmany(columns, GROUP_COLUMNS)};
    ret->header = ARENA_SUMS(ret, cpu_limit, 0, 0);
    ret->shared = ret->header + sizeof(ArenaHeader);
    ret->rowless = ARENA_SHARED(ret, SLOTS, 0);
    ret->histograms = roundup(ARENA_ROWLESS(ret, SLOTS, 0), ARENA_PAGE);
    ret->errnos = ARENA_HISTOGRAMS(ret, HISTOGRAMS_MAX + 1, 0);
    return roundup(ARENA_ERRNO(ret, HISTOGRAMS_MAX + 1, 0), ARENA_PAGE);
}

uint64_t arena_counts_bytes(unsigned cpu_limit) {
    return COUNTS_INDEX(cpu_limit, 0) * sizeof(Counts);
}

static int array_add(const struct bpf_map *outer, unsigned profile, const MapShape *shape, void **ret,
                     Error *error) {
    AUTO_CLOSE const int fd = inner_map_add(outer, profile, shape, error);
    if (fd < 0)
        return fd;
    void *bytes =
        mmap(NULL, (size_t)shape->entries * shape->value_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        const int r = probe_error(error, errno, "map a profile's sums");
        inner_map_remove(outer, profile);
        return r;
    }
    *ret = bytes;
    return 0;
}

static void array_remove(const struct bpf_map *outer, unsigned profile, void *bytes, uint64_t size) {
    inner_map_remove(outer, profile);
    munmap(bytes, size);
}

int arena_new(Probe *probe, unsigned profile, unsigned columns, Arena **ret, Error *error) {
    const unsigned cpus = probe_cpu_limit(probe);
    AUTO_FREE Arena *arena = malloc(sizeof(Arena));
    if (!arena)
        return error_no_memory(error);
    *arena = (Arena){.probe = probe, .profile = profile};
    arena->size = arena_plan(cpus, columns, &arena->layout);

    const MapShape pages = {"pmusys_arena",   BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE | BPF_F_INNER_MAP,
                            sizeof(uint32_t), ARENA_PAGE,         (uint32_t)(arena->size / ARENA_PAGE)};
    const MapShape table = counts_shape(cpus);
    void *bytes = NULL;
    void *counts = NULL;
    int r = array_add(probe->bpf->maps.arenas, profile, &pages, &bytes, error);
    if (r < 0)
        return r;
    r = array_add(probe->bpf->maps.count_tables, profile, &table, &counts, error);
    if (r < 0) {
        array_remove(probe->bpf->maps.arenas, profile, bytes, arena->size);
        return r;
    }

    arena->bytes = bytes;
    arena->counts = counts;
    probe_config(probe)->profiles[profile].layout = arena->layout;
    *ret = TAKE_PTR(arena);
    return 0;
}

static bool is_lead(const Arena *arena) {
    return probe_config(arena->probe)->lead == 1U << arena->profile;
}

void arena_offer_lead(Arena *arena) {
    Config *config = probe_config(arena->probe);
    if (config->lead != 0)
        return;

    for (unsigned cpu = 0; cpu < probe_cpu_limit(arena->probe); cpu++) {
        CpuHead *head = probe_cpu(arena->probe, cpu);
        memset(head->lead_calls, 0, sizeof(head->lead_calls));
    }
    __atomic_store_n(&config->lead, 1U << arena->profile, __ATOMIC_RELEASE);
    probe_publish(arena->probe);
}

void arena_free(Arena *arena) {
    const struct probe_bpf *bpf = arena->probe->bpf;

    if (is_lead(arena)) {
        probe_config(arena->probe)->lead = 0;
        probe_publish(arena->probe);
    }
    array_remove(bpf->maps.count_tables, arena->profile, arena->counts,
                 arena_counts_bytes(probe_cpu_limit(arena->probe)));
    array_remove(bpf->maps.arenas, arena->profile, arena->bytes, arena->size);
    free(arena);
}

uint64_t arena_bytes(const Arena *arena) {
    return arena->size + arena_counts_bytes(probe_cpu_limit(arena->probe));
}

ArenaHeader *arena_header(const Arena *arena) {
    return (ArenaHeader *)(arena->bytes + arena->layout.header);
}

static void add_words(__u64 *sum, const __u64 *more, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(__u64); i++)
        sum[i] += __atomic_load_n(&more[i], __ATOMIC_RELAXED);
}

#define ADD(sum, more) add_words((__u64 *)(sum), (const __u64 *)(more), sizeof(*(sum)))

static const SlotInfo *info_of(const Arena *arena, unsigned slot) {
    return &AT(arena, Shared, ARENA_SHARED(&arena->layout, slot, 0))->info;
}

void arena_read(const Arena *arena, unsigned slot, SlotSums *ret) {
    const ArenaLayout *layout = &arena->layout;
    const unsigned cpus = probe_cpu_limit(arena->probe);

    /* In the reverse of the order in which the probe writes them. */
    *ret = (SlotSums){0};
    for (unsigned group = 0; group < layout->groups; group++) {
        ADD(&ret->rowless[group], AT(arena, Sums, ARENA_ROWLESS(layout, slot, group)));
        for (unsigned cpu = 0; cpu < cpus; cpu++)
            ADD(&ret->sums[group], AT(arena, Sums, ARENA_SUMS(layout, cpu, slot, group)));
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    for (unsigned column = 0; column < layout->columns; column++)
        ADD(&ret->spreads[column], arena_spread(arena, slot, column));
    ADD(&ret->info, info_of(arena, slot));
    for (unsigned cpu = 0; cpu < cpus; cpu++)
        ADD(&ret->counts, &arena->counts[COUNTS_INDEX(cpu, slot)]);
    for (unsigned cpu = 0; slot < LEAD_SLOTS && is_lead(arena) && cpu < cpus; cpu++)
        ADD(&ret->counts.calls, &probe_cpu(arena->probe, cpu)->lead_calls[slot]);
}

const Spread *arena_spread(const Arena *arena, unsigned slot, unsigned column) {
    const Shared *shared = AT(arena, Shared, ARENA_SHARED(&arena->layout, slot, column / GROUP_COLUMNS));
    return &shared->spreads[column % GROUP_COLUMNS];
}

const __u64 *arena_histogram(const Arena *arena, unsigned slot, unsigned column) {
    const ArenaLayout *layout = &arena->layout;
    const uint64_t number = info_of(arena, slot)->histogram - 1;
    if (number >= HISTOGRAMS_MAX)
        return NULL;
    if (column == layout->columns)
        return AT(arena, __u64, ARENA_ERRNO(layout, number, 0));
    const Histograms *histograms =
        AT(arena, Histograms, ARENA_HISTOGRAMS(layout, number, column / GROUP_COLUMNS));
    return histograms->buckets[column % GROUP_COLUMNS];
}
