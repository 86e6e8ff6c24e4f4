#include <math.h>
#include <string.h>

#include "daemon/history/answer/answer.h"
#include "daemon/report/remarks.h"
#include "lib/report/stacks.h"

#define STACK_FIELDS (FIELD_FRAMES + STACK_FRAMES_MAX + 2)

static bool root_is_asked(const ReportQuery *query, const char *root) {
    bool is_asked = !query->syscalls || strcmp(root, REPORT_OTHER) == 0;

    for (size_t i = 0; !is_asked && *root != '[' && i < host_abi_count(); i++)
        is_asked = call_is_asked(query, root, abi_name(host_abi(i)));
    return is_asked;
}

static void add_stack(Report *report, const Viewer *viewer, const char *const *fields, size_t n_frames,
                      const double *amount) {
    const char **frames = report_allocate(report, n_frames, sizeof(char *));
    const char *waker = fields[FIELD_WAKER];

    for (size_t i = 0; frames && i < n_frames; i++)
        frames[i] = report_keep(report, fields[FIELD_FRAMES + i]);
    report->stacks.items[report->stacks.count++] = (ReportStack){
        .root = report_keep(report, fields[FIELD_ROOT]),
        .frames = {frames, n_frames},
        .waker = !*waker ? NULL : report_keep(report, viewer->anonymous ? waker_in_public(waker) : waker),
        .weight = fmax(amount[0], 0),
        .samples = amount[1],
    };
}

static bool was_always_sampled(const Figures *facts, const char *event) {
    double steps = 0;
    const char *fields[2];

    FOR_EACH_ENTRY(entry, facts) {
        entry_fields(entry, fields, ARRAY_SIZE(fields));
        steps +=
            strcmp(fields[0], FACT_STACKS) == 0 && strcasecmp(fields[1], event) == 0 ? entry->figures[0] : 0;
    }
    return steps >= figures_find(facts, FIELDS(FACT_STEPS))[0];
}

/* What a root has beyond the stacks that were kept is its (other). */
int answer_stacks(const Window *window, const Question *question, Report *report, Error *error) {
    const ReportQuery *query = &question->query;
    const Figures *stacks = &window->sum.sections[SECTION_STACKS];
    const bool by_timer = !query->stack_event || stack_event_is_timer(query->stack_event);
    const char *event = by_timer ? TIMER_EVENT_NAME : query->stack_event;
    CLEANUP(figures_done) Figures rest = {.width = PAIR};
    const char *fields[STACK_FIELDS];

    report->stacks = (ReportStacks){
        .present = true,
        .event = report_keep(report, event),
        .unit = "ns",
        .items = report_allocate(report, 2 * (size_t)HASH_COUNT(stacks->first), sizeof(ReportStack)),
    };
    FOR_EACH_ENTRY(entry, report->stacks.items ? stacks : &rest) {
        const size_t count = entry_fields(entry, fields, STACK_FIELDS);
        if (strcasecmp(fields[FIELD_EVENT], event) != 0 || !root_is_asked(query, fields[FIELD_ROOT]))
            continue;
        double *left = figures_at(&rest, fields, SUMMARY_FIELDS);
        for (size_t i = 0; i < PAIR; i++)
            left[i] += count > SUMMARY_FIELDS ? -entry->figures[i] : entry->figures[i];
        if (count > SUMMARY_FIELDS)
            add_stack(report, &query->viewer, fields, count - FIELD_FRAMES, entry->figures);
    }
    FOR_EACH_ENTRY(entry, &rest) {
        entry_fields(entry, fields, FIELD_FRAMES);
        fields[FIELD_FRAMES] = REPORT_OTHER;
        report->stacks.unit = report_keep(report, fields[FIELD_UNIT]);
        if (entry->figures[1] >= 1)
            add_stack(report, &query->viewer, fields, strcmp(fields[FIELD_ROOT], REPORT_OTHER) != 0,
                      entry->figures);
    }
    if (report->out_of_memory || rest.failed)
        return error_no_memory(error);
    if (!was_always_sampled(&window->sum.sections[SECTION_FACTS], event))
        report_add_text(report, &report->warnings, "For some of this time, the profile took no stacks by %s.",
                        event);
    stacks_normalize(report);
    return 0;
}
