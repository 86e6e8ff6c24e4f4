#include "client/diff/mismatch.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "client/output/format.h"

typedef struct Search {
    const Comparison *comparison;
    StringList *warnings;
    int result;
} Search;

PRINTF_LIKE(2, 3) static void warn(Search *search, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (string_list_add(search->warnings, text) < 0)
        search->result = -ENOMEM;
}

static bool differ(const char *before, const char *after) {
    return before && after && *before && *after && strcmp(before, after) != 0;
}

static void compare_hosts(Search *search, const Report *before, const Report *after) {
    const Figure cpus[] = {format_exact(before->host.cpus), format_exact(after->host.cpus)};
    const struct {
        const char *what;
        const char *before;
        const char *after;
    } traits[] = {
        {"name", before->host.name, after->host.name},
        {"kernel", before->host.kernel, after->host.kernel},
        {"architecture", before->host.arch, after->host.arch},
        {"CPU", before->host.cpu, after->host.cpu},
        {"number of CPUs", cpus[BEFORE].text, cpus[AFTER].text},
    };

    for (size_t i = 0; i < ARRAY_SIZE(traits); i++)
        if (differ(traits[i].before, traits[i].after))
            warn(search, "the hosts differ in their %s: %s before, %s after", traits[i].what,
                 traits[i].before, traits[i].after);
}

static void compare_syscalls(Search *search) {
    const char *before = search->comparison->reports[BEFORE]->syscalls;
    const char *after = search->comparison->reports[AFTER]->syscalls;

    before = before ? before : "all";
    after = after ? after : "all";
    if (differ(before, after))
        warn(search, "the reports are of different syscalls: %s before, %s after", before, after);
}

/* Beyond the fixed types, the kernel numbers PMUs in the order in which they appear. */
static bool types_differ(double before, double after) {
    return fabs(before - after) > 0 && fmin(before, after) < PERF_TYPE_MAX;
}

/* Where CPUs differ, such a number is also in the upper half of a generic event's config. */
static bool configs_differ(const ReportEvent *before, const ReportEvent *after) {
    if (!differ(before->attr.config, after->attr.config))
        return false;
    const bool is_generic =
        before->attr.type == PERF_TYPE_HARDWARE || before->attr.type == PERF_TYPE_HW_CACHE;
    return !is_generic ||
           ((strtoull(before->attr.config, NULL, 0) ^ strtoull(after->attr.config, NULL, 0)) & UINT32_MAX);
}

static void compare_event(Search *search, Side side, const ReportEvent *event) {
    const Report *other = search->comparison->reports[side == BEFORE ? AFTER : BEFORE];
    const char *name = search->comparison->names[side];
    const int index = report_find_event(other, event->name);
    const ReportEvent *twin = index < 0 ? NULL : &other->events[index];

    if (!twin && time_is_wait(event->name)) /* an earlier pmusys had none */
        return;
    if (!twin || !twin->counted)
        warn(search, "the events differ: only %s counted %s, so it is left out", name, event->name);
    else if (side == BEFORE && differ(event->attr.pmu, twin->attr.pmu))
        warn(search, "the events differ: %s is of the PMU %s before, and of %s after", event->name,
             event->attr.pmu, twin->attr.pmu);
    else if (side == BEFORE &&
             (configs_differ(event, twin) || types_differ(event->attr.type, twin->attr.type)))
        warn(search, "the events differ: %s is type %.0f, config %s before, and type %.0f, config %s after",
             event->name, event->attr.type, event->attr.config ? event->attr.config : "none", twin->attr.type,
             twin->attr.config ? twin->attr.config : "none");
    else if (strcmp(event->status, "partial") == 0)
        warn(search, "%s was counted only in part in %s: %s", event->name, name,
             event->reason ? event->reason : "no reason is given");
}

static void check_report(Search *search, Side side) {
    const Report *report = search->comparison->reports[side];
    const char *name = search->comparison->names[side];

    for (size_t i = 0; i < report->n_events; i++)
        if (report->events[i].counted)
            compare_event(search, side, &report->events[i]);
    if (report->has_scope_totals && !report->has_scope_net)
        warn(search,
             "%s is from an earlier pmusys, so (scope) holds most of the probe's cost on both sides, and has "
             "the noise of (all). Save it again.",
             name);
    if (report->rows_omitted > 0)
        warn(search, "%s lacks %.0f of its rows, which cannot be compared. Save it without --limit.", name,
             report->rows_omitted);
    if (report->lost.probe_misses > 0)
        warn(search, "%s missed %.0f calls, so its counts are too low", name, report->lost.probe_misses);
}

int mismatches_find_in_side(const Report *first, const char *first_name, const Report *report,
                            const char *name, StringList *warnings) {
    Search search = {.warnings = warnings};
    const char *what = differ(first->host.kernel, report->host.kernel) ? "kernel"
                       : differ(first->host.cpu, report->host.cpu)     ? "CPU"
                       : differ(first->command, report->command)       ? "command"
                                                                       : NULL;
    if (what)
        warn(&search, "%s and %s are on one side, but differ in their %s", first_name, name, what);
    return search.result;
}

int mismatches_find(const Comparison *comparison, StringList *warnings) {
    Search search = {.comparison = comparison, .warnings = warnings};
    const Report *before = comparison->reports[BEFORE];
    const Report *after = comparison->reports[AFTER];

    compare_hosts(&search, before, after);
    if (comparison->design.lacks_boot_noise)
        warn(&search,
             "the sides are from different boots, and the noise between boots is unknown. Save a report "
             "in each of several boots, and pool them with --vs.");
    if (fmax(before->delay, 0) != fmax(after->delay, 0))
        warn(&search, "the reports differ in their --delay");
    compare_syscalls(&search);
    check_report(&search, BEFORE);
    check_report(&search, AFTER);
    if (key_list_mask(&before->by) != key_list_mask(&after->by))
        warn(&search, "the reports differ in their --by keys, so rows are added up by those that they share");
    return search.result;
}
