#include "daemon/counters/catalogue.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/counters/counter-pool.h"
#include "daemon/counters/hardware.h"
#include "lib/events/generic.h"
#include "lib/events/parser.h"

typedef struct Outcome {
    CounterStatus status;
    const char *reason;
} Outcome;

typedef struct Entry {
    const char *name;
    const char *alias; /* or NULL */
    const char *kind;
    const char *description; /* or NULL */
} Entry;

typedef struct Catalogue {
    const char *word;
    JsonWriter *writer;
    Parser parser;
    /* Held throughout: on x86 the first hardware counter to open, and the last to close, take long. */
    int keep_warm;
    bool frozen;
    /* A core PMU takes any raw code, so one trial speaks for all those that need no second register. */
    bool has_raw_outcome;
    Outcome raw_outcome;
} Catalogue;

static void catalogue_done(Catalogue *catalogue) {
    parser_done(&catalogue->parser);
    perf_close(&catalogue->keep_warm);
}

static bool matches(const Catalogue *catalogue, const Entry *entry) {
    const char *const texts[] = {entry->name, entry->alias, entry->kind, entry->description};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (texts[i] && strcasestr(texts[i], catalogue->word))
            return true;
    return false;
}

/* Without privilege the kernel may still tell whether it has the event, if asked for user space only. */
static int open_as_permitted(const Event *event) {
    const int fd = hardware_open(event, PERF_THIS_THREAD, false);
    if (fd != -EACCES && fd != -EPERM)
        return fd;

    Event narrowed = *event;
    narrowed.attr.exclude_kernel = narrowed.attr.exclude_hv = true;
    const int narrowed_fd = hardware_open(&narrowed, PERF_THIS_THREAD, false);
    return narrowed_fd >= 0 || narrowed_fd == -ENOENT ? narrowed_fd : fd;
}

static bool is_on_every_core(const Event *event, const PmuList *pmus) {
    if (!event->on_core_pmu || pmus->n_core <= 1 || generic_is_hardware_type(event->attr.type))
        return true;
    return event->n_variants + 1 == pmus->n_core && event->dead_codes == 0;
}

static Outcome try_event(const Catalogue *catalogue, const Event *event) {
    const PmuList *pmus = &catalogue->parser.pmus;
    CLEANUP(perf_close) int fd = event->on_core_pmu && pmus->n_core == 0 ? -ENOENT : open_as_permitted(event);

    if (fd == -EACCES || fd == -EPERM)
        return (Outcome){COUNTER_NOT_COUNTED,
                         "it cannot be tried without privilege; ask as root, or start pmusysd"};
    if (fd < 0 && hardware_lacks_event(-fd))
        return (Outcome){COUNTER_NOT_SUPPORTED, hardware_lack_reason(event, -fd, pmus->n_core > 0)};
    if (fd < 0)
        return (Outcome){COUNTER_NOT_COUNTED, hardware_failure_reason(-fd)};
    if (event->on_core_pmu && catalogue->frozen)
        return (Outcome){COUNTER_NOT_COUNTED, HARDWARE_FROZEN_REASON};
    if (!is_on_every_core(event, pmus))
        return (Outcome){COUNTER_PARTIAL, "only one kind of this machine's cores has it"};
    /* Where cores differ, this thread may only be on another kind. */
    if (pmus->n_core <= 1 && !hardware_is_running(fd))
        return (Outcome){COUNTER_NOT_COUNTED, "no hardware counter is free for it now. See 'pmusys status'"};
    return (Outcome){COUNTER_COUNTING, NULL};
}

static void write_hex(JsonWriter *writer, const char *key, uint64_t value) {
    char text[24];
    snprintf(text, sizeof(text), "0x%" PRIx64, value);
    jw_string(writer, key, text);
}

static void write_entry(JsonWriter *writer, const Entry *entry, const Event *event, Outcome outcome) {
    jw_object_begin(writer, NULL);
    jw_string(writer, "name", entry->name);
    jw_array_begin(writer, "aliases");
    if (entry->alias)
        jw_string(writer, NULL, entry->alias);
    jw_array_end(writer);
    jw_string(writer, "kind", entry->kind);

    jw_object_begin(writer, "attr");
    jw_uint(writer, "type", event->attr.type);
    write_hex(writer, "config", event->attr.config);
    if (event->attr.config1)
        write_hex(writer, "config1", event->attr.config1);
    if (event->attr.config2)
        write_hex(writer, "config2", event->attr.config2);
    jw_object_end(writer);

    jw_string(writer, "status", counter_status_name(outcome.status));
    if (outcome.reason)
        jw_string(writer, "reason", outcome.reason);
    if (entry->description)
        jw_string(writer, "description", entry->description);
    jw_object_end(writer);
}

/* The entry goes through the parser, so whatever is listed can be typed. */
static void add_entry(Catalogue *catalogue, const Entry *entry) {
    Parser *parser = &catalogue->parser;
    if (!matches(catalogue, entry))
        return;

    parser_begin(parser, entry->name, strlen(entry->name));
    if (parse_event(parser) == 0)
        write_entry(catalogue->writer, entry, &parser->event, try_event(catalogue, &parser->event));
}

static void add_generic_events(Catalogue *catalogue) {
    GenericEvent generic;
    for (size_t cursor = 0; generic_next(&cursor, &generic);)
        add_entry(catalogue, &(Entry){generic.name, generic.alias, generic.kind, generic.description});
}

static int add_pmu_events(Catalogue *catalogue, const Pmu *pmu) {
    CLEANUP(string_list_done) StringList aliases = {0};
    const int r = pmu->refusal ? 0 : pmu_aliases(pmu, &aliases);

    for (size_t i = 0; i < aliases.count; i++) {
        char name[2 * NAME_MAX + 3];
        EventCode shadowing;
        snprintf(name, sizeof(name), "%s/%s/", pmu->name, aliases.items[i]);
        /* On its own an alias may mean a generic event, or the event on all kinds of core. */
        const bool stands_alone =
            !generic_find(aliases.items[i], &shadowing) && !(pmu->core && catalogue->parser.pmus.n_core > 1);
        add_entry(catalogue, &(Entry){name, stands_alone ? aliases.items[i] : NULL, "pmu", NULL});
    }
    return r;
}

static int add_vendor_event(const char *name, const char *description, void *context) {
    Catalogue *catalogue = context;
    const Entry entry = {name, NULL, "vendor", description};
    VendorCode code;
    const char *cause = NULL;
    if (!matches(catalogue, &entry) || vendor_encode(name, &code, &cause) < 0)
        return 0;

    const Event *event = &catalogue->parser.event;
    parser_begin(&catalogue->parser, name, strlen(name));
    if (parse_vendor_code(&catalogue->parser, &code) < 0)
        return 0;

    const bool plain = code.config1 == 0 && code.type == PERF_TYPE_RAW && event->dead_codes == 0;
    const Outcome outcome =
        plain && catalogue->has_raw_outcome ? catalogue->raw_outcome : try_event(catalogue, event);
    if (plain && outcome.status != COUNTER_NOT_SUPPORTED) {
        catalogue->raw_outcome = outcome;
        catalogue->has_raw_outcome = true;
    }
    write_entry(catalogue->writer, &entry, event, outcome);
    return 0;
}

int catalogue_write(const char *word, JsonWriter *writer, Error *error) {
    CLEANUP(catalogue_done)
    Catalogue catalogue = {.word = word ? word : "", .writer = writer, .keep_warm = -1};
    const PmuList *pmus = &catalogue.parser.pmus;
    int r = pmu_list_load(&catalogue.parser.pmus, error);
    if (r < 0)
        return r;

    if (pmus->n_core > 0) {
        const struct perf_event_attr idle = {
            .type = PERF_TYPE_HARDWARE, .disabled = true, .exclude_kernel = true};
        catalogue.keep_warm = perf_open(&idle, PERF_THIS_THREAD, -1);
        catalogue.frozen = hardware_is_frozen(PERF_THIS_THREAD);
    }

    jw_object_begin(writer, NULL);
    jw_array_begin(writer, "events");
    add_generic_events(&catalogue);
    for (size_t i = 0; i < pmus->count && r >= 0; i++)
        r = add_pmu_events(&catalogue, &pmus->items[i]);
    /* Without a PMU, hundreds of names that cannot be counted are shown only to one who looks for them. */
    if (pmus->n_core > 0 || *catalogue.word)
        vendor_each(add_vendor_event, &catalogue);
    jw_array_end(writer);
    jw_object_end(writer);

    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot list the events in sysfs: %s", strerror(-r));
    return writer->buffer->failed ? error_no_memory(error) : 0;
}
