/* What an event stands for, beyond its name. */

#include "lib/events/cpu-model.h"
#include "lib/events/event.h"

/* KVM adds one to instructions and branches for each that it emulates, with or without a counter. */
#define LEAST_OF_COMMON 10000

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define LOADS(cache)                                                                           \
    PERF_TYPE_HW_CACHE, CACHE_CONFIG(PERF_COUNT_HW_CACHE_##cache, PERF_COUNT_HW_CACHE_OP_READ, \
                                     PERF_COUNT_HW_CACHE_RESULT_ACCESS)

static const struct {
    CpuDesign design;
    uint32_t type;
    uint64_t config;
    const char *meaning;
} meanings[] = {
    {DESIGN_INTEL, HARDWARE(CACHE_REFERENCES), "accesses to the last-level cache"},
    {DESIGN_INTEL, HARDWARE(CACHE_MISSES), "misses in the last-level cache"},
    {DESIGN_INTEL, LOADS(ITLB),
     "first-level iTLB misses that hit the second level; on Atom cores, instructions"},
    {DESIGN_ZEN, HARDWARE(CACHE_REFERENCES), "accesses to the L2 cache"},
    {DESIGN_ZEN, HARDWARE(CACHE_MISSES), "misses in the L2 cache"},
    {DESIGN_ZEN, LOADS(DTLB), "first-level dTLB misses"},
    {DESIGN_ZEN, LOADS(ITLB), "first-level iTLB misses that hit the second level"},
    {DESIGN_ARM, HARDWARE(CACHE_REFERENCES), "accesses to the L1 data cache"},
    {DESIGN_ARM, HARDWARE(CACHE_MISSES), "misses in the L1 data cache"},
};

static uint64_t generic_id(const Event *event) {
    return event->attr.config & PERF_HW_EVENT_MASK;
}

const char *event_meaning(const Event *event) {
    if (!generic_is_hardware_type(event->attr.type))
        return NULL;
    const CpuDesign found = cpu_design();
    const CpuDesign design = found == DESIGN_ZEN4 ? DESIGN_ZEN : found;

    for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
        if (meanings[i].design == design && meanings[i].type == event->attr.type &&
            meanings[i].config == generic_id(event))
            return meanings[i].meaning;
    return NULL;
}

bool event_is_miss(const Event *event) {
    const uint64_t id = generic_id(event);

    if (event->attr.type == PERF_TYPE_HW_CACHE)
        return id >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS;
    return event->attr.type == PERF_TYPE_HARDWARE &&
           (id == PERF_COUNT_HW_CACHE_MISSES || id == PERF_COUNT_HW_BRANCH_MISSES);
}

uint64_t event_least_under_load(const Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    const uint64_t id = generic_id(event);

    if (!generic_is_hardware_type(attr->type) || attr->exclude_host ||
        (attr->exclude_user && attr->exclude_kernel))
        return 0;
    /* A short loop in user space need not miss the instruction caches, and nothing need be prefetched. */
    if (attr->type == PERF_TYPE_HW_CACHE) {
        const uint64_t cache = id & 0xff;
        const bool is_of_code = cache == PERF_COUNT_HW_CACHE_L1I || cache == PERF_COUNT_HW_CACHE_ITLB;
        return (id >> 8 & 0xff) != PERF_COUNT_HW_CACHE_OP_PREFETCH && cache != PERF_COUNT_HW_CACHE_NODE &&
               !(is_of_code && attr->exclude_kernel);
    }
    if (id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_INSTRUCTIONS ||
        id == PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
        return LEAST_OF_COMMON;
    return id == PERF_COUNT_HW_CACHE_REFERENCES || event_is_miss(event);
}
