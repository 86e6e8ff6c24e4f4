#include "lib/events/pmu.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "lib/events/machine.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

#define DEVICES "/sys/bus/event_source/devices"

#define TRACER_REFUSAL "it records traces or samples, and keeps no count"
#define PROBE_REFUSAL "it watches an address; use a region to measure a function"

static const struct {
    const char *prefix;
    const char *refusal;
} refused[] = {
    {"arm_spe", TRACER_REFUSAL},   {"cs_etm", TRACER_REFUSAL},   {"ibs_", TRACER_REFUSAL},
    {"intel_bts", TRACER_REFUSAL}, {"intel_pt", TRACER_REFUSAL}, {"breakpoint", PROBE_REFUSAL},
    {"kprobe", PROBE_REFUSAL},     {"uprobe", PROBE_REFUSAL},
};

/* Files in events/ that describe another. */
static const char *const alias_suffixes[] = {".scale", ".unit", ".per-pkg", ".snapshot"};

#define ARM_EVENT_MASK 0xffff
#define ARM_COMMON_EVENTS 64
#define ARM_EXTENDED_EVENTS 0x4000
/* L1D_CACHE_REFILL and L1D_CACHE, which every core with a cache must have. */
#define ARM_L1D_EVENTS (UINT64_C(1) << 3 | UINT64_C(1) << 4)

const Pmu pmu_stand_in = {.name = "cpu", .type = PERF_TYPE_RAW, .core = true};

static const struct {
    const char *term;
    const char *format;
} stand_in_formats[] = {
#ifdef __x86_64__
    {"event", "config:0-7,32-35"}, {"umask", "config:8-15"},
    {"edge", "config:18"},         {"pc", "config:19"},
    {"any", "config:21"},          {"inv", "config:23"},
    {"cmask", "config:24-31"},     {"ldlat", "config1:0-15"},
    {"frontend", "config1:0-23"},  {"offcore_rsp", "config1:0-63"},
#else
    {"event", "config:0-15"},
    {"long", "config1:0"},
#endif
};

typedef struct Path {
    char text[PATH_MAX];
} Path;

PRINTF_LIKE(3, 4) static const char *path_in(Path *path, const Pmu *pmu, const char *format, ...) {
    const size_t length = (size_t)snprintf(path->text, sizeof(path->text), DEVICES "/%s/", pmu->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path->text + length, sizeof(path->text) - length, format, arguments);
    va_end(arguments);
    return path->text;
}

static const char *find_refusal(const Pmu *pmu) {
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        if (text_after_prefix(pmu->name, refused[i].prefix))
            return refused[i].refusal;

    /* A PMU that CPUs share publishes which of them speak for it. */
    Path path;
    return !pmu->core && machine_has(path_in(&path, pmu, "cpumask")) ? PMU_SHARED_REFUSAL : NULL;
}

/* Arm's driver lists exactly those common events that the core says it has, but opens any number. */
static int load_arm_events(Pmu *pmu) {
    CLEANUP(string_list_done) StringList aliases = {0};
    int r = pmu_aliases(pmu, &aliases);
    for (size_t i = 0; i < aliases.count && r >= 0; i++) {
        Path path;
        char terms[256];
        r = machine_read(path_in(&path, pmu, "events/%s", aliases.items[i]), terms, sizeof(terms));
        const char *digits = r < 0 ? NULL : text_after_prefix(terms, "event=");
        const unsigned long number = digits ? strtoul(digits, NULL, 0) : ARM_COMMON_EVENTS;
        if (number < ARM_COMMON_EVENTS)
            pmu->arm_events |= UINT64_C(1) << number;
    }
    return r;
}

bool pmu_ignores_code(const Pmu *pmu, uint64_t config) {
    const uint64_t number = config & ARM_EVENT_MASK;
    if (pmu->arm_events == 0)
        return false;
    if (number < ARM_COMMON_EVENTS)
        return !(pmu->arm_events >> number & 1);
    /* An emulator goes by the name of a real core, but has none of that core's own events. */
    return number < ARM_EXTENDED_EVENTS && !(pmu->arm_events & ARM_L1D_EVENTS);
}

bool pmu_covers_cpu(const char *name, unsigned cpu) {
    CLEANUP(id_list_done) IdList cpus = {0};
    char text[ATTRIBUTE_SIZE];
    Path path;

    snprintf(path.text, sizeof(path.text), DEVICES "/%s/cpus", name);
    return machine_read(path.text, text, sizeof(text)) == 0 && parse_cpus(text, &cpus, NULL) == 0 &&
           id_list_contains(&cpus, cpu);
}

static int pmu_load(const char *name, Pmu *pmu) {
    Path path;
    long type = 0;
    *pmu = (Pmu){0};
    snprintf(pmu->name, sizeof(pmu->name), "%s", name);
    const int r = machine_read_number(path_in(&path, pmu, "type"), &type);
    if (r < 0)
        return r;

    pmu->type = (uint32_t)type;
    pmu->core = strcmp(name, "cpu") == 0 || machine_has(path_in(&path, pmu, "cpus"));
    pmu->refusal = find_refusal(pmu);
    return pmu->core && text_after_prefix(name, "armv") ? load_arm_events(pmu) : 0;
}

int pmu_list_load(PmuList *ret, Error *error) {
    CLEANUP(string_list_done) StringList names = {0};
    int r = machine_list(DEVICES, &names);
    PmuList list = {.items = calloc(names.count + 1, sizeof(Pmu))};
    if (!list.items)
        return error_no_memory(error);

    for (size_t i = 0; i < names.count && r >= 0; i++) {
        Pmu *pmu = &list.items[list.count];
        r = pmu_load(names.items[i], pmu);
        if (r >= 0) {
            list.count++;
            list.n_core += pmu->core;
        } else if (r == -ENOENT) { /* its driver has just been unloaded */
            r = 0;
        }
    }
    if (r < 0) {
        pmu_list_done(&list);
        return error_set(error, -r, "no-resources", "cannot read the PMUs in " DEVICES ": %s", strerror(-r));
    }
    *ret = list;
    return 0;
}

void pmu_list_done(PmuList *list) {
    free(list->items);
    *list = (PmuList){0};
}

const Pmu *pmu_list_find_type(const PmuList *list, uint32_t type) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].type == type ||
            (type == PERF_TYPE_RAW && list->n_core == 1 && list->items[i].core))
            return &list->items[i];
    return NULL;
}

int pmu_terms(const Pmu *pmu, StringList *list) {
    Path path;
    int r = machine_list(path_in(&path, pmu, "format"), list);
    for (size_t i = 0; pmu == &pmu_stand_in && i < ARRAY_SIZE(stand_in_formats) && r >= 0; i++)
        r = string_list_add(list, stand_in_formats[i].term);
    return r;
}

static bool is_alias(const char *file) {
    for (size_t i = 0; i < ARRAY_SIZE(alias_suffixes); i++)
        if (text_has_suffix(file, alias_suffixes[i]))
            return false;
    return true;
}

int pmu_aliases(const Pmu *pmu, StringList *list) {
    Path path;
    CLEANUP(string_list_done) StringList files = {0};
    int r = machine_list(path_in(&path, pmu, "events"), &files);
    for (size_t i = 0; i < files.count && r >= 0; i++)
        if (is_alias(files.items[i]))
            r = string_list_add(list, files.items[i]);
    return r;
}

/* "0-7,32-35". Gives 0 for anything else. */
static uint64_t parse_bit_ranges(const char *text) {
    uint64_t mask = 0;
    while (isdigit((unsigned char)*text)) {
        char *end = NULL;
        const unsigned long low = strtoul(text, &end, 10);
        const unsigned long high = *end == '-' ? strtoul(end + 1, &end, 10) : low;
        if (low > high || high > 63)
            return 0;

        mask |= UINT64_MAX >> (63 - high) & UINT64_MAX << low;
        if (*end != ',')
            return *end ? 0 : mask;
        text = end + 1;
    }
    return 0;
}

static int read_format(const Pmu *pmu, const char *term, char *text, size_t size) {
    for (size_t i = 0; pmu == &pmu_stand_in && i < ARRAY_SIZE(stand_in_formats); i++)
        if (strcmp(stand_in_formats[i].term, term) == 0) {
            snprintf(text, size, "%s", stand_in_formats[i].format);
            return 0;
        }

    Path path;
    return machine_read(path_in(&path, pmu, "format/%s", term), text, size);
}

int pmu_field(const Pmu *pmu, const char *term, PmuField *ret) {
    static const char *const words[] = {"config:", "config1:", "config2:"};
    char text[256];
    const int r = read_format(pmu, term, text, sizeof(text));
    if (r < 0)
        return r;

    for (unsigned word = 0; word < ARRAY_SIZE(words); word++) {
        const char *ranges = text_after_prefix(text, words[word]);
        const uint64_t mask = ranges ? parse_bit_ranges(ranges) : 0;
        if (mask != 0) {
            *ret = (PmuField){word, mask};
            return 0;
        }
    }
    return -EINVAL;
}

uint64_t pmu_field_max(const PmuField *field) {
    return UINT64_MAX >> (64 - __builtin_popcountll(field->mask));
}

void pmu_field_store(const PmuField *field, uint64_t value, uint64_t config[static 3]) {
    config[field->word] &= ~field->mask;
    for (uint64_t left = field->mask; left != 0; left &= left - 1, value >>= 1)
        if (value & 1)
            config[field->word] |= left & -left;
}

static int read_alias(const Pmu *pmu, const char *file, char *terms, size_t size, const char **ret_refusal) {
    Path path;
    char scale[64];
    const int r = machine_read(path_in(&path, pmu, "events/%s", file), terms, size);
    if (r < 0)
        return r;

    if (machine_has(path_in(&path, pmu, "events/%s.snapshot", file)))
        *ret_refusal = "it is a reading, not a count";
    else if (machine_read(path_in(&path, pmu, "events/%s.scale", file), scale, sizeof(scale)) == 0 &&
             strcmp(scale, "1") != 0)
        *ret_refusal = "its counts have to be scaled; write out its terms to get them as they are";
    else
        *ret_refusal = NULL;
    return 0;
}

int pmu_alias(const Pmu *pmu, const char *name, char *terms, size_t size, const char **ret_refusal) {
    int r = is_alias(name) ? read_alias(pmu, name, terms, size, ret_refusal) : -ENOENT;
    if (r != -ENOENT)
        return r;

    CLEANUP(string_list_done) StringList aliases = {0};
    r = pmu_aliases(pmu, &aliases);
    for (size_t i = 0; i < aliases.count && r >= 0; i++)
        if (strcasecmp(aliases.items[i], name) == 0)
            return read_alias(pmu, aliases.items[i], terms, size, ret_refusal);
    return r < 0 ? r : -ENOENT;
}
