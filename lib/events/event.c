#include "lib/events/event.h"

#include <string.h>

#include "lib/events/generic.h"

/* Intel's AnyThread bit adds in what the core's other hardware thread does. */
#ifdef __x86_64__
#define SIBLING_THREAD_BITS (UINT64_C(1) << 21)
#else
#define SIBLING_THREAD_BITS UINT64_C(0)
#endif

#define LLC_LOADS(result) CACHE_CONFIG(PERF_COUNT_HW_CACHE_LL, PERF_COUNT_HW_CACHE_OP_READ, result)

static const struct {
    const char *name;
    uint32_t type;
    uint64_t numerator;
    uint64_t denominator;
} ratios[] = {
    {"ipc", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES},
    {"cache-miss-rate", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES},
    {"branch-miss-rate", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"LLC-load-miss-rate", PERF_TYPE_HW_CACHE, LLC_LOADS(PERF_COUNT_HW_CACHE_RESULT_MISS),
     LLC_LOADS(PERF_COUNT_HW_CACHE_RESULT_ACCESS)},
};

void event_list_done(EventList *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
    *list = (EventList){0};
}

struct perf_event_attr event_attr(const Event *event, size_t code) {
    struct perf_event_attr attr = event->attr;
    if (code > 0) {
        const EventCode *variant = &event->variants[code - 1];
        attr.type = variant->type;
        attr.config = variant->config[0];
        attr.config1 = variant->config[1];
        attr.config2 = variant->config[2];
    }
    return attr;
}

static bool same_exclusions(const struct perf_event_attr *a, const struct perf_event_attr *b) {
    return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->exclude_hv == b->exclude_hv && a->exclude_idle == b->exclude_idle &&
           a->exclude_host == b->exclude_host && a->exclude_guest == b->exclude_guest;
}

bool event_same_encoding(const Event *a, const Event *b) {
    if (a->n_variants != b->n_variants || !same_exclusions(&a->attr, &b->attr))
        return false;

    for (size_t code = 0; code <= a->n_variants; code++) {
        const struct perf_event_attr x = event_attr(a, code);
        const struct perf_event_attr y = event_attr(b, code);
        if (x.type != y.type || x.config != y.config || x.config1 != y.config1 || x.config2 != y.config2)
            return false;
    }
    return true;
}

bool event_always_advances(const Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    const uint64_t id = attr->config & PERF_HW_EVENT_MASK;

    if (attr->type != PERF_TYPE_HARDWARE || attr->exclude_kernel || attr->exclude_host || attr->exclude_idle)
        return false;
    return id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_INSTRUCTIONS ||
           id == PERF_COUNT_HW_REF_CPU_CYCLES;
}

bool event_is_unprivileged(const Event *event) {
    if (!event->on_core_pmu)
        return event->attr.type == PERF_TYPE_SOFTWARE;
    if (generic_is_hardware_type(event->attr.type))
        return true;

    for (size_t code = 0; code <= event->n_variants; code++)
        if (event_attr(event, code).config & SIBLING_THREAD_BITS)
            return false;
    return true;
}

const char *event_unit(const Event *event) {
    const bool is_clock =
        event->attr.type == PERF_TYPE_SOFTWARE &&
        (event->attr.config == PERF_COUNT_SW_CPU_CLOCK || event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
    return is_clock ? "ns" : "count";
}

const char *event_ratio_name(const Event *numerator, const Event *denominator) {
    const struct perf_event_attr *above = &numerator->attr;
    const struct perf_event_attr *below = &denominator->attr;

    /* Both must cover the same privilege levels, on the same kind of core. */
    if (above->type != below->type || !same_exclusions(above, below) ||
        above->config >> PERF_PMU_TYPE_SHIFT != below->config >> PERF_PMU_TYPE_SHIFT)
        return NULL;

    for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
        if (ratios[i].type == above->type && ratios[i].numerator == (above->config & PERF_HW_EVENT_MASK) &&
            ratios[i].denominator == (below->config & PERF_HW_EVENT_MASK))
            return ratios[i].name;
    return NULL;
}
