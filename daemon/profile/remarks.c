/* What a report says beside its figures: each event's status, the warnings and the notes. */

#include <inttypes.h>
#include <math.h>

#include "daemon/profile/build.h"
#include "lib/util/text.h"

/* Less than this, and an event that is counting now is still called partial. */
#define COVERAGE_FULL 0.999
/* How far a window may be from the duration that was asked for, before the report warns of it. */
#define SPAN_TOLERANCE 0.2

static const char *keep(Report *report, const char *text) {
    return text && string_list_add(&report->texts, text) == 0 ? report->texts.items[report->texts.count - 1]
                                                              : NULL;
}

/* The share of the measured calls in which a column was valid; NAN when there were none. */
static double coverage(const Span *span, int column) {
    double valid = 0;
    double all = 0;

    FOR_EACH_ROW(row, &span->slots)
        if (row->key.kind == 0 && row->key.slot != SLOT_QUANTUM && column != COLUMN_NONE) {
            valid += MAX(row->columns[column].weight, 0);
            all += row->sum.weight;
        }
    return all > 0 ? valid / all : NAN;
}

static int add_event(Build *build, size_t event) {
    const Columns *columns = &build->profile->columns;
    const EventState *state = &columns->states[event];
    Report *report = build->report;
    ReportEvent now = columns_describe(columns, event);
    const double share = coverage(&build->span, state->column);
    char reason[1024];

    now.name = keep(report, now.name);
    now.reason = now.status == COUNTER_COUNTING ? NULL : keep(report, now.reason);
    ReportEvent then = now;
    /* A call that is being recorded can look as if it had been missed, so it takes a known cause. */
    if ((now.status == COUNTER_NOT_COUNTED && share > 0) ||
        (now.status == COUNTER_COUNTING && share < COVERAGE_FULL && state->trouble)) {
        snprintf(reason, sizeof(reason), "it was counted in %.1f%% of the measured calls. %s: %s",
                 floor(share * 1000) / 10, now.reason ? "Now" : "It counts now; before",
                 now.reason ? now.reason : state->trouble);
        then.status = COUNTER_PARTIAL;
        then.reason = keep(report, reason);
    }
    if (!now.name || (then.status != COUNTER_COUNTING && !then.reason))
        return -ENOMEM;

    report->columns[report->n_events] = state->column;
    report->events[report->n_events] = now;
    report->in_window[report->n_events++] = then;
    return then.status > COUNTER_PARTIAL
               ? string_list_printf(&report->warnings, "cannot count %s: %s", then.name, then.reason)
               : 0;
}

/* An event's name may have commas in it, so the list is taken apart by the names that there are. */
static int choose_events(const Columns *columns, const char *text, bool chosen[REPORT_EVENTS_MAX],
                         Error *error) {
    for (text += strspn(text, LIST_SEPARATORS); *text; text += strspn(text, LIST_SEPARATORS)) {
        size_t event = 0;
        for (; event < columns_event_count(columns); event++) {
            const char *rest = text_after_prefix(text, columns_event_name(columns, event));
            if (rest && strchr(LIST_SEPARATORS, *rest))
                break;
        }
        if (event == columns_event_count(columns)) {
            char name[EVENT_TEXT_MAX + 1];
            snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, LIST_SEPARATORS), text);
            return columns_find(columns, name, &event, error);
        }
        chosen[event] = true;
        text += strlen(columns_event_name(columns, event));
    }
    return 0;
}

int build_events(Build *build, Error *error) {
    const Columns *columns = &build->profile->columns;
    const char *text = build->query->events;
    const bool all = !text || strcmp(text, "auto") == 0;
    bool chosen[REPORT_EVENTS_MAX] = {0};

    const int r = all ? 0 : choose_events(columns, text, chosen, error);
    if (r < 0)
        return r;
    for (size_t event = 0; event < columns_event_count(columns); event++)
        if ((all || chosen[event] || event >= columns->events.count) && add_event(build, event) < 0)
            return error_no_memory(error);
    build->report->ratios = columns->ratios;
    return 0;
}

static bool was_folded(const Build *build, unsigned kinds) {
    FOR_EACH_ROW(row, &build->profile->breakdown.rows)
        if (row->key.kind & kinds)
            return true;
    return false;
}

static int warn_of_losses(const Build *build, StringList *warnings) {
    const ReportLost *lost = &build->span.lost;
    const bool by_number = build->filters & (KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_PROCESS));
    int r = 0;

    if (lost->probe_misses > 0)
        r = string_list_printf(warnings,
                               "The kernel skipped the probe %" PRIu64
                               " times, in any process, so counts may be short.",
                               lost->probe_misses);
    if (r == 0 && lost->table_full > 0 && build_needs_finer(build, 0))
        r = string_list_printf(warnings,
                               "%" PRIu64 " measured calls found no room among %" PRIu32
                               " rows, and are %s. Raise MaxRows.",
                               lost->table_full, build->profile->spec.max_rows,
                               build->filters ? "left out by the filter" : "in (other)");
    if (r == 0 && build->filters && was_folded(build, by_number ? ROW_EXITED | ROW_OTHER : ROW_OTHER))
        r = string_list_add(
            &build->report->notes,
            "Rows of threads that exited some time ago have lost keys, and the filter may leave them out.");
    return r;
}

int build_remarks(Build *build) {
    Report *report = build->report;
    const double wanted = ns_to_seconds(build->span.wanted_ns);

    int r = engine_add_warnings(build->profile->engine, &report->warnings);
    if (r == 0)
        r = profile_add_warnings(build->profile, &report->warnings);
    if (r == 0)
        r = warn_of_losses(build, &report->warnings);
    if (r == 0 && wanted > 0 && fabs(report->seconds - wanted) > MAX(wanted * SPAN_TOLERANCE, 1))
        r = string_list_printf(&report->warnings,
                               "History goes back a day, so this report covers %.0f s, not %.0f s.",
                               report->seconds, wanted);
    if (r == 0)
        r = string_list_add(
            &report->notes,
            "A window leaves out seccomp filters, the kernel's entry and exit code, and page faults that "
            "the call causes later. It takes in interrupts that land in it.");
    if (r == 0 && report->has_regions)
        r = string_list_add(&report->notes,
                            "Regions have no bias taken off: each pass holds part of the cost of its "
                            "two probes, which :u events leave out.");
    return r;
}
