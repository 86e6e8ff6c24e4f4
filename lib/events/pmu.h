#pragma once

#include <limits.h>

#include "lib/util/error.h"
#include "lib/util/list.h"

/* The PMUs in sysfs, with the terms (format/) and the named events (events/) that each publishes. */

#define PMU_SHARED_REFUSAL \
    "it counts for a whole core, package or device, so no thread can be charged with its counts"

typedef struct Pmu {
    char name[NAME_MAX + 1];
    uint32_t type;
    bool core;           /* the hardware counters of some or all CPUs */
    const char *refusal; /* why its counts cannot be charged to a thread, or NULL */
    uint64_t arm_events; /* which of Arm's 64 common events it has; 0 on any other PMU */
} Pmu;

/* Stands in for "cpu" on a machine with no PMU, and has the usual terms of the architecture: an event that
 * is well written is then one that cannot be counted, not a mistake. */
extern const Pmu pmu_stand_in;

typedef struct PmuList {
    Pmu *items;
    size_t count;
    size_t n_core; /* 0 without a hardware PMU; more than 1 where CPUs differ */
} PmuList;

/* Where a term's value goes: its bits, lowest first, fill the set bits of `mask`. */
typedef struct PmuField {
    unsigned word; /* 0 for config, 1 for config1, 2 for config2 */
    uint64_t mask;
} PmuField;

int pmu_list_load(PmuList *ret, Error *error);
void pmu_list_done(PmuList *list);
/* PERF_TYPE_RAW also finds the core PMU, if there is just one. */
const Pmu *pmu_list_find_type(const PmuList *list, uint32_t type);

/* Whether the core PMU of this name lists the CPU as one of its own. */
bool pmu_covers_cpu(const char *name, unsigned cpu);

/* Whether it would open the raw code, and then count nothing. */
bool pmu_ignores_code(const Pmu *pmu, uint64_t config);

/* These add names to the list. */
int pmu_terms(const Pmu *pmu, StringList *list);
int pmu_aliases(const Pmu *pmu, StringList *list);

/* -ENOENT when there is no such term, -EINVAL when its format is not understood. */
int pmu_field(const Pmu *pmu, const char *term, PmuField *ret);
uint64_t pmu_field_max(const PmuField *field);
void pmu_field_store(const PmuField *field, uint64_t value, uint64_t config[static 3]);

/* Finds an alias in any letter case, and gives its terms. -ENOENT when there is none. `ret_refusal` is why
 * differences of its values would not be counts, or NULL. */
int pmu_alias(const Pmu *pmu, const char *name, char *terms, size_t size, const char **ret_refusal);
