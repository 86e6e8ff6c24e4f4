/* A report's stacks, from the profile's table. */

#include "lib/report/stacks.h"

#include <math.h>
#include <string.h>

#include "daemon/bpf/sites.h"
#include "daemon/report/remarks.h"
#include "daemon/report/steps.h"

/* A syscall, or outside syscalls a part of the account. */
#define ROOTS (SITES + ACCOUNT_PARTS + 1)

typedef struct Root {
    const char *name; /* NULL until it is looked at */
    bool is_wanted;
    StackAmount rest; /* that no stack has */
} Root;

int build_choose_stacks(Build *build, Error *error) {
    const ProfileSpec *spec = &build->profile->spec;
    const char *own = stack_event_name(&build->profile->sampling.event);
    const char *asked = build->query->stack_event;

    if (spec->frequency == 0)
        return error_set(error, EINVAL, "bad-parameter", "profile '%s' samples no stacks. %s", spec->name,
                         spec->configured ? "Set StackSampler=yes, or use 'pmusys stat -g'"
                                          : "Give it a frequency");
    if (build->range.since && !build->range.since->is_whole)
        return error_set(
            error, EINVAL, "bad-parameter",
            "a client's profile has no history of stacks. Set a mark with 'pmusys mark', and ask since that");
    if (asked && !stack_event_is_timer(asked) && !(own && strcasecmp(asked, own) == 0))
        return error_set(error, EINVAL, "unknown-event",
                         "profile '%s' has stacks by " TIMER_EVENT_NAME
                         "%s%s, not by '%.100s'. Set StackEvent= in its "
                         "configuration, or use 'pmusys stat --stack-event'",
                         spec->name, own ? " and " : "", own ? own : "", asked);
    build->stack_source =
        own && (asked ? !stack_event_is_timer(asked) : !spec->configured) ? SOURCE_STACK_EVENT : SOURCE_TIMER;
    return 0;
}

/* A reader who names syscalls gets only those. */
static Root *root_of(const Build *build, const StackKey *key, Root roots[ROOTS]) {
    const SyscallSet *measured = build->profile->spec.syscalls;
    const SyscallSet *asked = build->query->syscalls;
    const bool is_call = key->site != NO_SITE && key->part != ACCOUNT_PROBE;
    Root *root = &roots[is_call ? key->site : SITES + key->part];
    char name[32];

    if (!root->name && is_call) {
        const SiteDescriptor site = site_describe(build->profile->engine->probe, key->site);
        root->name = report_keep(build->report, site.name);
        root->is_wanted = site_is_in(&site, measured) && site_is_in(&site, asked);
    } else if (!root->name) {
        snprintf(name, sizeof(name), key->part == PART_LOST ? "%s" : "[%s]",
                 key->part == PART_LOST ? REPORT_OTHER : account_part_name(key->part));
        root->name = report_keep(build->report, name);
        root->is_wanted = key->part == PART_LOST || (!measured && !asked);
    }
    return root;
}

static const char *const waker_names[] = {
    [WAKER_HIDDEN] = "(another user)", [WAKER_IRQ] = "(irq)", [WAKER_SOFTIRQ] = "(softirq)"};

static bool is_waker_name(const char *text) {
    for (size_t i = 0; i < ARRAY_SIZE(waker_names); i++)
        if (waker_names[i] && strcmp(text, waker_names[i]) == 0)
            return true;
    return false;
}

const char *waker_in_public(const char *waker) {
    return is_waker_name(waker) ? waker : "(a process)";
}

static const char *waker_of(const Build *build, const StackKey *key) {
    char name[2 * COMM_SIZE];

    if (key->waker != WAKER_COMMAND)
        return waker_names[key->waker];
    snprintf(name, sizeof(name), "%s%s", is_waker_name(key->waker_comm) ? "command " : "", key->waker_comm);
    return report_keep(build->report, build->query->viewer.anonymous ? waker_in_public(name) : name);
}

static void add_stack(const Build *build, const Root *root, const StackKey *key, StackAmount amount) {
    ReportStacks *stacks = &build->report->stacks;
    const char **frames = report_allocate(build->report, key->n_frames, sizeof(char *));

    if (!frames || !root->name)
        return;
    memcpy(frames, key->frames, key->n_frames * sizeof(char *));
    stacks->items[stacks->count++] = (ReportStack){.root = root->name,
                                                   .frames = {frames, key->n_frames},
                                                   .waker = waker_of(build, key),
                                                   .weight = amount.weight,
                                                   .samples = amount.samples};
}

static void add_entries(const Build *build, StackSource source, unsigned detail, Root roots[ROOTS]) {
    const double sign = detail & DETAIL_STACK ? -1 : 1;

    FOR_EACH_STACK(entry, &build->profile->sampling.table, detail) {
        const StackKey *key = &entry->key;
        if (key->source != source || (build->filters && !filter_passes(&build->filter, &key->caller)))
            continue;
        const StackAmount amount = time_range_stack(&build->range, entry);
        Root *root = root_of(build, key, roots);
        if (!root->is_wanted || amount.samples <= 0)
            continue;
        root->rest.weight += sign * amount.weight;
        root->rest.samples += sign * amount.samples;
        if (detail & DETAIL_STACK)
            add_stack(build, root, key, amount);
    }
}

int build_stacks(Build *build, Error *error) {
    const Sampling *sampling = &build->profile->sampling;
    const unsigned detail = build->filters ? DETAIL_CALLER : 0;
    Report *report = build->report;
    const StackSource source = build->stack_source;

    const size_t room = HASH_COUNT(sampling->table.entries[detail | DETAIL_STACK]) +
                        HASH_COUNT(sampling->table.entries[detail]);
    AUTO_FREE Root *roots = calloc(ROOTS, sizeof(Root));
    report->stacks = (ReportStacks){
        .present = true,
        .event = source == SOURCE_TIMER ? TIMER_EVENT_NAME
                                        : report_keep(report, stack_event_name(&sampling->event)),
        .unit = source == SOURCE_TIMER ? "ns" : stack_event_unit(&sampling->event),
        .items = report_allocate(report, room, sizeof(ReportStack)),
    };
    if (!roots || !report->stacks.items)
        return error_no_memory(error);

    add_entries(build, source, detail, roots);
    add_entries(build, source, detail | DETAIL_STACK, roots);
    for (const Root *root = roots; root < roots + ROOTS; root++)
        if (root->rest.samples > 0)
            add_stack(build, root,
                      &(StackKey){.n_frames = root != &roots[ROOTS - 1], .frames = {REPORT_OTHER}},
                      (StackAmount){fmax(root->rest.weight, 0), root->rest.samples});
    if (build->filters &&
        sampling->table.callers_dropped > (build->range.since ? build->range.since->stacks.clock : 0))
        report_add_text(report, &report->warnings,
                        "The samples of some callers were dropped to make room, so these stacks may lack "
                        "some. Set a mark and ask since that, or use 'pmusys stat -g'.");
    if (!report->out_of_memory)
        stacks_normalize(report);
    return 0;
}
