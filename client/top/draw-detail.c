/* An open row. Its figures are those since the profile's start: a second holds too few for a histogram. */
#include "client/top/draw.h"

#include <math.h>
#include <string.h>

#include "client/output/format.h"
#include "client/output/output.h"
#include "client/view/account.h"
#include "client/view/cells.h"
#include "client/view/stacks.h"
#include "lib/util/text.h"

#define TWO_PANES_WIDTH 150U
#define NARROW_WIDTH 80U
#define PANE_GAP 4U
#define PANE_WIDTH_MAX 100U
#define NAME_WIDTH 22U
#define BARS_MAX 12U
#define ERRNOS_MAX 8U

static void begin_section(Page *page, const char *name, const char *titles) {
    /* A narrow screen is usually a short one too. */
    if (page->line > 0 && page->width > NARROW_WIDTH)
        page_end_line(page, STYLE_PLAIN);
    page_add_left(page, STYLE_HEADING, NAME_WIDTH, name);
    page_add(page, STYLE_HEADING, "%s", titles);
    page_end_line(page, STYLE_HEADING);
}

static void end_with_bar(Page *page, double share) {
    page_add(page, STYLE_PLAIN, " ");
    page_add_bar(page, STYLE_BAR, page->width - page->column, share);
    page_end_line(page, STYLE_PLAIN);
}

static void add_cost(Page *page, const ReportEvent *event, const ReportValue *value, double figure) {
    const Figure text = format_amount(figure, event->is_time);
    const bool near_bias = value->near_bias && !isnan(figure);
    page_add(page, STYLE_PLAIN, "%*s%s", 10 - (int)MIN(strlen(text.text), 9), near_bias ? "~" : "",
             text.text);
}

static void draw_events(Page *page, const Report *report, const ReportRow *row, bool percentiles) {
    begin_section(page, "EVENT",
                  percentiles ? "     TOTAL  PER CALL       P50       P99       MAX"
                              : "     TOTAL  PER CALL");
    for (size_t i = 0; i < report->n_events; i++) {
        const ReportValue *value = &row->values[i];
        const double figures[] = {value->total, value->mean, value->p50, value->p99, value->max};
        if (!report->events[i].counted || event_repeats_cpu_time(&report->events[i]) ||
            (time_is_wait(report->events[i].name) && !(row->switches > 0)))
            continue;

        page_add_left(page, STYLE_PLAIN, NAME_WIDTH, report->events[i].name);
        if (!value->present)
            page_add(page, STYLE_PLAIN, "%20s", NOT_COUNTED);
        for (size_t j = 0; value->present && j < (percentiles ? ARRAY_SIZE(figures) : 2); j++)
            add_cost(page, &report->events[i], value, figures[j]);
        page_end_line(page, STYLE_PLAIN);
    }
}

/* 0 holds all that is below 1; then come 1, 2 to 3, 4 to 7 and so on. */
static size_t octave_of(double value) {
    return value < 1 ? 0 : 1 + (size_t)MIN(ilogb(value), 63);
}

static double octave_start(size_t octave) {
    return octave == 0 ? 0 : ldexp(1, (int)octave - 1);
}

static void draw_histogram(Page *page, const ReportEvent *event, const ReportValue *value) {
    double calls[BARS_MAX] = {0};
    double tallest = 0;
    double sum = 0;
    size_t lowest = SIZE_MAX;
    size_t highest = 0;

    if (value->n_buckets == 0)
        return;
    for (size_t i = 0; i < value->n_buckets; i++) {
        lowest = MIN(lowest, octave_of(value->buckets[i].low));
        highest = MAX(highest, octave_of(value->buckets[i].low));
    }
    const size_t step = (highest - lowest) / BARS_MAX + 1;
    for (size_t i = 0; i < value->n_buckets; i++) {
        double *bar = &calls[(octave_of(value->buckets[i].low) - lowest) / step];
        *bar += value->buckets[i].calls;
        sum += value->buckets[i].calls;
        tallest = MAX(tallest, *bar);
    }

    char title[NAME_WIDTH * 2];
    snprintf(title, sizeof(title), "%.16s a call", event->name);
    begin_section(page, title, "     CALLS  SHARE");
    for (size_t bar = 0; lowest + bar * step <= highest; bar++) {
        const size_t octave = lowest + bar * step;
        page_add(page, STYLE_PLAIN, "%8s to < %-8s%10s%7s",
                 format_amount(octave_start(octave), event->is_time).text,
                 format_amount(octave_start(octave + step), event->is_time).text,
                 format_count(round(calls[bar])).text, format_share(calls[bar] / sum).text);
        end_with_bar(page, calls[bar] / tallest);
    }
}

static void draw_errnos(Page *page, const ReportRow *row) {
    const ReportErrno *errnos = row->errnos;
    if (row->n_errnos == 0)
        return;

    begin_section(page, row->estimated ? "ERRNO (estimated)" : "ERRNO", "     CALLS  SHARE");
    for (size_t i = 0; i < MIN(row->n_errnos, ERRNOS_MAX); i++) {
        page_add_left(page, STYLE_PLAIN, NAME_WIDTH, errnos[i].name);
        page_add(page, STYLE_PLAIN, "%10s%7s", format_count(errnos[i].calls).text,
                 format_share(errnos[i].calls / row->calls).text);
        end_with_bar(page, errnos[i].calls / row->calls);
    }
}

static void draw_parts(Page *page, const char *title, const Report *report, size_t event) {
    begin_section(page, title, "     CALLS     TOTAL  PER CALL  SHARE");
    for (const ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++) {
        const ReportValue *value = &row->values[event];
        const double share = report->has_totals ? value->total / report->totals.values[event].total : NAN;
        CLEANUP(buffer_done) Buffer label = {0};

        row_label(report, row, &label);
        page_add_left(page, STYLE_PLAIN, NAME_WIDTH, buffer_text(&label));
        page_add(page, STYLE_PLAIN, "%10s", format_count(row->calls).text);
        add_cost(page, &report->events[event], value, value->total);
        add_cost(page, &report->events[event], value, value->mean);
        page_add(page, STYLE_PLAIN, "%7s", format_share(share).text);
        end_with_bar(page, share);
    }
    if (report->rows_omitted > 0)
        page_add_paragraph(page, STYLE_FAINT, "and %.0f more", report->rows_omitted);
}

/* Those of the row's heaviest syscall, which for a syscall is itself. */
static void draw_stacks(Page *page, const Report *report, const ReportRow *row) {
    CLEANUP(stack_tree_done) StackNode top = {0};
    CLEANUP(string_list_done) StringList lines = {0};
    CLEANUP(buffer_done) Buffer account = {0};
    const StackNode *root = NULL;

    page->failed |= stack_tree_build(&report->stacks, &top) < 0;
    for (size_t i = 0; i < top.n_children; i++)
        if (top.children[i].n_children > 0 && (!root || top.children[i].total > root->total))
            root = &top.children[i];
    if (!root)
        return;

    page->failed |= stacks_outline(&report->stacks, root, &lines) < 0;
    page_end_line(page, STYLE_PLAIN);
    if (row->account) {
        account_describe(row->account, true, &account);
        page_add_paragraph(page, STYLE_PLAIN, "Sampled %s", buffer_text(&account));
    }
    for (size_t i = 0; i < lines.count; i++) {
        const Style style = text_after_prefix(lines.items[i], OUTLINE_TITLES) ? STYLE_HEADING : STYLE_PLAIN;
        page_add(page, style, "%s", lines.items[i]);
        page_end_line(page, style);
    }
}

static const ReportRow *subject_of(const Data *data, const View *view, const Usage *usage) {
    const Report *report = data->syscalls;

    if (view->key != KEY_SYSCALL)
        return report->has_totals ? &report->totals : NULL;
    for (const ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++)
        if (!row->abi || !usage->row->abi || strcmp(row->abi, usage->row->abi) == 0)
            return row;
    return NULL;
}

static void draw_subject(Page *page, const Data *data, const View *view, const Usage *usage,
                         const ReportRow *row) {
    const char *dot = output_dot();

    page_add(page, STYLE_TITLE, "%s", usage->name);
    if (!isnan(usage->id))
        page_add(page, STYLE_TITLE, "[%.0f]", usage->id);
    page_add(page, STYLE_PLAIN, "%s%s%s calls%s%s failed%sover %s",
             view->key == KEY_CGROUP ? " and below" : "", dot, format_exact(row->calls).text, dot,
             format_exact(row->errors).text, dot, format_span(data->syscalls->seconds).text);
    page_end_line(page, STYLE_PLAIN);
}

void draw_detail(Page *page, const Data *data, const View *view) {
    const Usage *usage = data_chosen(data, view);
    const ReportRow *row = usage && usage->row && data->syscalls ? subject_of(data, view, usage) : NULL;
    if (!row) {
        page_add_paragraph(page, STYLE_FAINT, "There is nothing to show for this row now.");
        return;
    }

    const bool by_syscall = view->key == KEY_SYSCALL;
    const bool two_panes = page->width >= TWO_PANES_WIDTH;
    const size_t width = MIN(two_panes ? (page->width - PANE_GAP) / 2 : page->width, PANE_WIDTH_MAX);
    CLEANUP(page_done) Page left = {.width = width};
    CLEANUP(page_done) Page right = {.width = width};
    Page *second = two_panes ? &right : &left;

    draw_subject(page, data, view, usage, row);
    draw_histogram(&left, &data->syscalls->events[view->event], &row->values[view->event]);
    draw_errnos(second, row);
    if (!by_syscall)
        draw_parts(second, "TOP SYSCALLS", data->syscalls, view->event);
    else if (data->callers)
        draw_parts(second, "TOP CALLERS", data->callers, view->event);
    else
        page_add_paragraph(second, STYLE_FAINT, "No callers: %s", data->callers_error.message);
    draw_events(&left, data->syscalls, row, by_syscall);
    draw_stacks(second, data->syscalls, row);

    page_paste(page, &left, 0, SIZE_MAX, 0);
    page_paste(page, &right, 0, SIZE_MAX, width + PANE_GAP);
    page->line += MAX(left.line, right.line);
}
