/* What is around the list or the detail: the heading, the notices and the line of keys. */
#include "client/top/draw.h"

#include <math.h>
#include <string.h>

#include "client/output/output.h"
#include "client/top/columns.h"
#include "client/top/input.h"
#include "client/view/account.h"
#include "lib/util/clock.h"

#define RESTART_NOTICE_NS (30 * NS_PER_SECOND)
#define KEYS_WIDTH 16

static void draw_title(Page *page, const Data *data, const View *view) {
    const Report *report = data->later;
    const char *dot = output_dot();

    page_add(page, STYLE_TITLE, "pmusys top");
    if (view->paused) {
        page_add(page, STYLE_PLAIN, "%s", dot);
        page_add(page, STYLE_ALARM, "PAUSED");
    }
    page_add(page, STYLE_PLAIN, "%s%s%s%s", dot,
             data->private_daemon || !report->profile ? "private daemon" : report->profile, dot,
             format_span(report->seconds).text);
    if (report->scope)
        page_add(page, STYLE_PLAIN, "%s%s", dot, report->scope);
    page_end_line(page, STYLE_PLAIN);
}

/* Of what was added between the two reports. */
static double measured_share(const Data *data, const View *view) {
    const ReportRow *now = &data->later->totals;
    const ReportRow *then = view->totals || !data->earlier ? &(ReportRow){0} : &data->earlier->totals;
    const double calls = now->calls - then->calls;
    return calls > 0 ? fmin(1, (now->measured - then->measured) / calls) : NAN;
}

static void draw_sums(Page *page, const Data *data, const View *view) {
    const Report *report = data->later;
    const Usage *sum = &data->usage.sum;
    const char *rate = view->totals ? "" : "/s";
    const char *dot = output_dot();
    const double lost = report_lost_sum(&report->lost);

    if (sum->totals && report_counts_calls(report)) {
        page_add(page, STYLE_TITLE, "%s", column_text((ColumnId){FIELD_CALLS, 0}, data, view, sum).text);
        page_add(page, STYLE_PLAIN, " calls%s%s", rate, dot);
    }
    if (sum->totals) {
        page_add(page, STYLE_TITLE, "%s",
                 column_text((ColumnId){FIELD_TOTAL, view->event}, data, view, sum).text);
        page_add(page, STYLE_PLAIN, " %s%s%s", report->events[view->event].name, rate, dot);
    }
    if (sum->calls > 0)
        page_add(page, STYLE_PLAIN, "failed %s%smeasured %s%s",
                 column_text((ColumnId){FIELD_ERRORS, 0}, data, view, sum).text, dot,
                 format_share(measured_share(data, view)).text, dot);
    page_add(page, lost > 0 ? STYLE_WARNING : STYLE_PLAIN, "lost %s", format_count(lost).text);
    page_end_line(page, STYLE_PLAIN);
}

/* An interval with too few samples gives way to the whole. */
static void draw_account(Page *page, const Data *data, const View *view) {
    CLEANUP(buffer_done) Buffer line = {0};
    ReportAccount account = data->later->account;
    const ReportAccount *before = data->earlier && !view->totals ? &data->earlier->account : NULL;
    const bool of_interval = before && account.samples - before->samples >= ACCOUNT_SAMPLES_MIN &&
                             !isnan(before->parts[ACCOUNT_SYSCALLS]);

    if (!account.present)
        return;
    if (of_interval) {
        account.samples -= before->samples;
        account.total -= before->total;
        for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
            account.parts[part] -= before->parts[part];
    }
    account_describe(&account, false, &line);
    page_add(page, STYLE_PLAIN, "%s%s",
             of_interval || view->totals ? "" : "since start: ", buffer_text(&line));
    page_end_line(page, STYLE_PLAIN);
}

static size_t count_other_warnings(const Report *report) {
    size_t count = 0;
    for (size_t i = 0; i < report->warnings.count; i++)
        count += !report_repeats_reason(report, report->warnings.items[i]);
    return count;
}

/* The help has room for the reasons. */
static void draw_warnings_in_brief(Page *page, const Report *report) {
    CLEANUP(buffer_done) Buffer text = {0};
    const char *status = "";

    for (const ReportEvent *event = report->events; event < report->events + report->n_events; event++) {
        if (strcmp(event->status, "counting") == 0)
            continue;
        if (strcmp(event->status, status) == 0)
            buffer_add(&text, ", ");
        else
            buffer_printf(&text, "%s%s: ", *status ? "; " : "", event->status);
        buffer_add(&text, event->name);
        status = event->status;
    }
    const size_t others = count_other_warnings(report);
    if (others > 0)
        buffer_printf(&text, "%s%zu warning%s", *status ? "; " : "", others, others == 1 ? "" : "s");
    if (text.length > 0)
        page_add_paragraph(page, STYLE_WARNING, "%s (see ?)", text.data);
}

static void draw_notices(Page *page, const Data *data) {
    if (*data->failure.code)
        page_add_paragraph(page, STYLE_ALARM, "%s%s", data->failure.message,
                           data->usage.count > 0 ? " These figures are old." : "");
    else if (data->restart_ns > 0 && monotonic_ns() < data->restart_ns + RESTART_NOTICE_NS)
        page_add_paragraph(page, STYLE_WARNING, "Measuring has restarted, and totals begin again.");
    draw_warnings_in_brief(page, data->later);
}

static void draw_help(Page *page, const Report *report) {
    for (size_t i = 0; i < report->n_events; i++) {
        const ReportEvent *event = &report->events[i];
        const bool repeated = i + 1 < report->n_events && event->reason && event[1].reason &&
                              strcmp(event->reason, event[1].reason) == 0;
        if (repeated)
            page_add(page, STYLE_WARNING, "%s, ", event->name);
        else if (event->reason)
            page_add_paragraph(page, STYLE_WARNING, "%s: %s", event->name, event->reason);
    }
    for (size_t i = 0; i < report->warnings.count; i++)
        if (!report_repeats_reason(report, report->warnings.items[i]))
            page_add_paragraph(page, STYLE_WARNING, "%s", report->warnings.items[i]);
    if (page->line > 0)
        page_end_line(page, STYLE_PLAIN);

    for (const Binding *binding = bindings; binding->act; binding++) {
        page_add_left(page, STYLE_TITLE, KEYS_WIDTH, binding->keys);
        page_add(page, STYLE_PLAIN, "%s", binding->help);
        page_end_line(page, STYLE_PLAIN);
    }
    page_end_line(page, STYLE_PLAIN);
    page_add_paragraph(
        page, STYLE_PLAIN,
        "The probe's overhead is subtracted from each cost. ~ marks a cost that is within the error of that "
        "subtraction. When calls are sampled, only a syscall's calls and errors are exact.");
}

static void draw_scrolled(Page *page, size_t height, const Data *data, View *view) {
    CLEANUP(page_done) Page body = {.width = page->width};

    if (view->mode == MODE_HELP)
        draw_help(&body, data->later);
    else
        draw_detail(&body, data, view);
    view->page_height = height;
    view->scroll = MIN(view->scroll, body.line - MIN(body.line, height));
    page_paste(page, &body, view->scroll, height, 0);

    page->line += height;
    if (view->scroll + height < body.line)
        page_add(page, STYLE_WARNING, "more below  ");
}

static void draw_keys(Page *page, const View *view) {
    /* Each list is in the order of need, and is cut where the screen ends. */
    static const char *const hints[][12][2] = {
        [MODE_LIST] = {{"?", "help"},
                       {"q", "quit"},
                       {"Enter", "open"},
                       {"Tab", "rows"},
                       {"<>", "sort"},
                       {"/", "filter"},
                       {"Space", "pause"},
                       {"e", "event"},
                       {"t", "totals"},
                       {"r", "reverse"}},
        [MODE_FILTER] = {{"Enter", "keep"}, {"Esc", "clear"}},
        [MODE_DETAIL] =
            {{"Esc", "back"}, {"e", "event"}, {"Up Down", "scroll"}, {"Space", "pause"}, {"q", "quit"}},
        [MODE_HELP] = {{"Esc", "back"}, {"Up Down", "scroll"}, {"q", "quit"}},
    };

    if (view->mode == MODE_FILTER || (view->mode == MODE_LIST && *view->filter))
        page_add(page, STYLE_WARNING, "filter: %s%s  ", view->filter, view->mode == MODE_FILTER ? "_" : "");
    for (const char *const(*hint)[2] = hints[view->mode]; **hint; hint++) {
        if (page->column + strlen((*hint)[0]) + 1 + strlen((*hint)[1]) > page->width)
            break;
        page_add(page, STYLE_TITLE, "%s", (*hint)[0]);
        page_add(page, STYLE_FAINT, " %s  ", (*hint)[1]);
    }
}

void draw_screen(Page *page, size_t height, const Data *data, View *view) {
    draw_title(page, data, view);
    draw_sums(page, data, view);
    draw_account(page, data, view);
    draw_notices(page, data);
    page_end_line(page, STYLE_PLAIN);

    const size_t room = height - MIN(height, page->line + 1);
    const size_t last = page->line + room;
    if (view->mode == MODE_HELP || view->mode == MODE_DETAIL)
        draw_scrolled(page, room, data, view);
    else if (room > 0)
        draw_list(page, room, data, view);
    page->line = last;
    draw_keys(page, view);
}
