#include <math.h>
#include <string.h>

#include "daemon/history/answer/answer.h"
#include "daemon/report/account.h"
#include "daemon/report/filter.h"
#include "daemon/report/remarks.h"

#define WARNINGS_MAX 8

static bool is_fact(const Entry *entry, const char *name, const char *fields[static 4]) {
    entry_fields(entry, fields, 4);
    return strcmp(fields[0], name) == 0;
}

/* An event that some run lacked has no total. */
static void set_scope_totals(const Window *window, Report *report) {
    const Figures *facts = &window->sum.sections[SECTION_FACTS];
    const Cover *cover = &window->cover;

    for (size_t index = 0; index < report->n_events; index++) {
        ReportEvent *event = &report->events[index];
        const double *scope = figures_find(facts, FIELDS(FACT_SCOPE, event->name));
        const double *net = figures_find(facts, FIELDS(FACT_NET, event->name));
        bool is_known = scope[1] == 0 && !time_is_off_cpu(event->name);

        for (size_t i = 0; i < cover->count; i++)
            is_known &= cover->runs[cover->pieces[i].run].fit.slots[slot_of_event(report, index)] >= 0;
        event->scope_total = is_known ? scope[0] : NAN;
        if (is_known && figures_find(facts, FIELDS(FACT_NO_NET, event->name))[0] == 0)
            event->net = (ReportNet){.total = net[0], .error = net[1]};
    }
    report->scope_totals_estimated = !report->measure || strcmp(report->measure, "all") != 0;
}

/* Of one syscall, or with NULL of the whole scope. */
static AccountWeights weigh(const Figures *facts, const ReportRow *row) {
    AccountWeights weights = {0};
    const char *fields[4];

    FOR_EACH_ENTRY(entry, facts) {
        if (strcmp(entry->hh.key, FACT_PART) != 0 || !is_fact(entry, FACT_PART, fields) ||
            (row && (strcmp(fields[1], row_syscall(row)) != 0 || strcmp(fields[2], row->abi) != 0)))
            continue;
        for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
            if (strcmp(fields[3], account_part_name(part)) == 0 && (!row || account_part_is_of_calls(part)))
                account_weigh(&weights, row ? part : account_part_in_scope(part, *fields[1]),
                              (StackAmount){entry->figures[0], entry->figures[1]});
    }
    return weights;
}

static void set_account(const Figures *facts, bool is_filtered, Report *report) {
    const double *probe = figures_find(facts, FIELDS(FACT_PROBE));
    const AccountBasis basis = {
        .weights = is_filtered ? (AccountWeights){0} : weigh(facts, NULL),
        .probe_ns = probe[0],
        .switching_ns = probe[1],
        .sees_probe = figures_find(facts, FIELDS(FACT_PROBE_UNSEEN))[0] == 0,
        .obstacle = is_filtered ? "history has the account only of the whole scope" : NULL,
        .shortfall = "the stack sampler was off for some of the time, or much of it was on nohz_full CPUs",
    };

    if (!account_divide(&basis, report) || key_list_mask(&report->by) != KEY_BIT(KEY_SYSCALL))
        return;
    for (ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++) {
        const AccountWeights own = weigh(facts, row);
        account_for_call(&basis, &own, report, row);
    }
}

static void set_losses(const Figures *facts, Report *report) {
    const double *counts = figures_find(facts, FIELDS(FACT_LOST));
    ReportLost *lost = &report->lost;
    const char *fields[4];

    *lost = (ReportLost){.table_full = counts[0], .probe_misses = counts[1]};
    FOR_EACH_ENTRY(entry, facts)
    if (is_fact(entry, FACT_LOSS, fields) && lost->n_causes < REPORT_LOSSES_MAX) {
        lost->unpaired += entry->figures[0];
        lost->causes[lost->n_causes++] =
            (ReportLoss){report_keep(report, fields[1]), report_keep(report, fields[2]),
                         report_keep(report, fields[3]), entry->figures[0]};
    } else if (is_fact(entry, FACT_WARNING, fields) && report->warnings.count < WARNINGS_MAX)
        report_add_text(report, &report->warnings, "At some time in this window: %s", fields[1]);
}

void answer_facts(const Window *window, const Question *question, Report *report) {
    const Figures *facts = &window->sum.sections[SECTION_FACTS];
    const bool is_filtered = filter_keys(&question->query) != 0;

    for (ReportEvent *event = report->events; event < report->events + report->n_events; event++) {
        event->scope_total = NAN;
        event->net = (ReportNet){.total = NAN, .error = NAN};
    }
    report->has_totals = report->has_scope_totals = report->has_scope_net = true;
    if (!is_filtered)
        set_scope_totals(window, report);
    set_account(facts, is_filtered, report);
    set_losses(facts, report);
    remark_on_measuring(report);
}
