#include "lib/events/generic.h"

#include <string.h>
#include <strings.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct {
    const char *name;
    const char *alias;
    uint32_t type;
    uint32_t config;
    const char *description;
} named[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "core clock cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES),
     "cache accesses: last level on Intel, L2 on AMD Zen, L1 data on Arm"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES),
     "cache misses: last level on Intel, L2 on AMD Zen, L1 data on Arm"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branches mispredicted"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus clock cycles"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at a fixed rate, whatever the frequency"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "cycles stalled in fetch and decode"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "cycles stalled in execution or on memory"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served without I/O"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that needed I/O"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "switches between threads"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "switches to a thread of another cgroup"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that the kernel fixed up"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time on a CPU, by perf's clock for the CPU (ns)"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "time on a CPU, by perf's clock for the task (ns)"},
};

/* A cache event is CACHE[-OPERATION][-RESULT]; the last two may change places. */
typedef struct CacheWord {
    const char *spellings[5]; /* for an operation, singular and then plural */
    const char *description;
} CacheWord;

static const CacheWord caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {{"L1-dcache", "l1-d", "l1d", "L1-data"}, "level 1 data cache"},
    [PERF_COUNT_HW_CACHE_L1I] = {{"L1-icache", "l1-i", "l1i", "L1-instruction"}, "level 1 instruction cache"},
    /* perf also takes "L2" for it, which on most CPUs is another cache. */
    [PERF_COUNT_HW_CACHE_LL] = {{"LLC"}, "last-level cache"},
    [PERF_COUNT_HW_CACHE_DTLB] = {{"dTLB", "d-tlb", "Data-TLB"}, "data TLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {{"iTLB", "i-tlb", "Instruction-TLB"}, "instruction TLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {{"branch", "branches", "bpu", "btb", "bpc"}, "branch predictor"},
    [PERF_COUNT_HW_CACHE_NODE] = {{"node"}, "memory of the local NUMA node"},
};

static const CacheWord operations[] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {{"load", "loads", "read"}, NULL},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {{"store", "stores", "write"}, NULL},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {{"prefetch", "prefetches", "speculative-read", "speculative-load"},
                                         NULL},
};

static const CacheWord results[] = {
    [PERF_COUNT_HW_CACHE_RESULT_ACCESS] = {{"refs", "Reference", "ops", "access"}, "reached"},
    [PERF_COUNT_HW_CACHE_RESULT_MISS] = {{"misses", "miss"}, "missed"},
};

static bool cache_has_operation(size_t cache, size_t operation) {
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Steps over one of the words, and the hyphen before the next. Returns its index, or -1. */
static int take_word(const char **text, const CacheWord *words, size_t n_words) {
    for (size_t i = 0; i < n_words; i++)
        for (size_t j = 0; j < ARRAY_SIZE(words[i].spellings) && words[i].spellings[j]; j++) {
            const size_t length = strlen(words[i].spellings[j]);
            if (strncasecmp(*text, words[i].spellings[j], length) != 0)
                continue;

            const char *rest = *text + length;
            if (rest[0] == '\0' || (rest[0] == '-' && rest[1] != '\0')) {
                *text = rest[0] ? rest + 1 : rest;
                return (int)i;
            }
        }
    return -1;
}

static bool find_cache_event(const char *name, EventCode *ret) {
    const int cache = take_word(&name, caches, ARRAY_SIZE(caches));
    if (cache < 0)
        return false;

    int operation = take_word(&name, operations, ARRAY_SIZE(operations));
    int result = take_word(&name, results, ARRAY_SIZE(results));
    if (operation < 0)
        operation = take_word(&name, operations, ARRAY_SIZE(operations));
    if (operation < 0)
        operation = PERF_COUNT_HW_CACHE_OP_READ;
    if (result < 0)
        result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (*name || !cache_has_operation((size_t)cache, (size_t)operation))
        return false;

    *ret = (EventCode){PERF_TYPE_HW_CACHE, {CACHE_CONFIG(cache, operation, result)}};
    return true;
}

bool generic_find(const char *name, EventCode *ret) {
    for (size_t i = 0; i < ARRAY_SIZE(named); i++)
        if (strcasecmp(name, named[i].name) == 0 ||
            (named[i].alias && strcasecmp(name, named[i].alias) == 0)) {
            *ret = (EventCode){named[i].type, {named[i].config}};
            return true;
        }
    return find_cache_event(name, ret);
}

bool generic_find_raw(const char *name, uint64_t *ret_config) {
    if (name[0] != 'r')
        return false;

    const char *digits = name + (strncmp(name, "r0x", 3) == 0 ? 3 : 1);
    const size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || digits[length] || length - strspn(digits, "0") > 16)
        return false;
    *ret_config = strtoull(digits, NULL, 16);
    return true;
}

static void describe_named(size_t index, GenericEvent *ret) {
    *ret = (GenericEvent){
        .alias = named[index].alias,
        .kind = named[index].type == PERF_TYPE_SOFTWARE ? "software" : "hardware",
        .code = {named[index].type, {named[index].config}},
    };
    snprintf(ret->name, sizeof(ret->name), "%s", named[index].name);
    snprintf(ret->description, sizeof(ret->description), "%s", named[index].description);
}

/* Returns false for a combination that has no meaning. */
static bool describe_cache(size_t index, GenericEvent *ret) {
    const size_t result = index % ARRAY_SIZE(results);
    const size_t operation = index / ARRAY_SIZE(results) % ARRAY_SIZE(operations);
    const size_t cache = index / ARRAY_SIZE(results) / ARRAY_SIZE(operations);
    if (!cache_has_operation(cache, operation))
        return false;

    const char *const *verb = operations[operation].spellings;
    const bool miss = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    *ret = (GenericEvent){.kind = "cache",
                          .code = {PERF_TYPE_HW_CACHE, {CACHE_CONFIG(cache, operation, result)}}};
    snprintf(ret->name, sizeof(ret->name), "%s-%s%s", caches[cache].spellings[0], verb[miss ? 0 : 1],
             miss ? "-misses" : "");
    snprintf(ret->description, sizeof(ret->description), "%s that %s the %s", verb[1],
             results[result].description, caches[cache].description);
    return true;
}

bool generic_next(size_t *cursor, GenericEvent *ret) {
    const size_t end = ARRAY_SIZE(named) + ARRAY_SIZE(caches) * ARRAY_SIZE(operations) * ARRAY_SIZE(results);

    if (*cursor < ARRAY_SIZE(named)) {
        describe_named((*cursor)++, ret);
        return true;
    }
    while (*cursor < end)
        if (describe_cache((*cursor)++ - ARRAY_SIZE(named), ret))
            return true;
    return false;
}
