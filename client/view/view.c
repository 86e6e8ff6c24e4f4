#include "client/view/view.h"

#include <math.h>
#include <string.h>

#include "client/output/format.h"
#include "client/view/account.h"
#include "client/view/fields.h"
#include "client/view/histogram.h"
#include "client/view/report-csv.h"
#include "client/view/rows.h"
#include "lib/report/read.h"
#include "lib/report/write.h"

int view_check_options(const Options *options, Error *error) {
    const int r = options_refuse_together(options, OPTION_HIST, OPTION_BIT(OPTION_SEPARATOR), error);
    return r < 0 ? r : stacks_check_options(options, error);
}

void view_done(View *view) {
    string_list_done(&view->said);
    stack_files_done(&view->files);
}

static void print_account(const Report *report, Output *output) {
    CLEANUP(buffer_done) Buffer line = {0};

    if (!report->account.present || !(report->account.total > 0))
        return;
    account_describe(&report->account, false, &line);
    output_line(output, "%s", buffer_text(&line));
}

static void print_share(const View *view, const Report *report) {
    const int cost = rows_cost_event(report);
    if (cost < 0)
        return;

    const ReportEvent *event = &report->events[cost];
    const double share = report->totals.values[cost].total / event->net.total;
    const bool some =
        view->options->arguments.count > 0 || view->options->exclude.count > 0 || report->syscalls;
    /* For all syscalls the account has said it, from samples, which no bias enters. */
    const bool is_said = !some && report->account.present && !isnan(report->account.parts[ACCOUNT_SYSCALLS]);
    if (isfinite(share) && share > 0 && !is_said)
        output_line(view->output, "%s are %s%s of all %s (%s +/- %s, net of the probe).",
                    some ? "These calls" : "Syscalls", report->scope_totals_estimated ? "about " : "",
                    format_share(MIN(share, 1)).text,
                    strcmp(event->name, "cpu-time") == 0 ? "CPU time" : event->name,
                    format_amount(event->net.total, event->is_time).text,
                    format_amount(event->net.error, event->is_time).text);
}

static void print_histograms(const View *view, const Report *report) {
    size_t count = 0;

    for (size_t i = 0; i < report->rows.count; i++)
        count += histograms_print(report, &report->rows.items[i], view->options, view->output);
    for (size_t i = 0; i < report->regions.count; i++)
        count += histograms_print(report, &report->regions.items[i], view->options, view->output);
    if (count == 0 && report->totals.measured > 0)
        output_line(view->output, NO_HISTOGRAMS);
}

static void print_omitted(double count, Output *output) {
    if (count > 0)
        output_line(output, "... and %.0f more row%s.", count, count == 1 ? "" : "s");
}

static int print_text(View *view, const Report *report, Error *error) {
    const Options *options = view->options;
    Output *output = view->output;

    int r = rows_print(report, ROWS_SYSCALLS, options, output, error);
    if (report->rows.count == 0)
        output_line(output, "%s", no_rows_text(report));
    print_omitted(report->rows_omitted, output);
    print_account(report, output);
    print_share(view, report);
    if (view->n_shown == 0)
        legend_print(report, output);

    if (r == 0 && report->regions.count > 0) {
        fputc('\n', output->file);
        r = rows_print(report, ROWS_REGIONS, options, output, error);
    }
    if (r == 0 && report->thread_totals.count > 0) {
        fputc('\n', output->file);
        output_line(output, "Each thread's totals, in and out of syscalls:");
        const size_t all = report->thread_totals.count;
        const size_t shown = options->limit > 0 ? MIN(options->limit, all) : all;
        r = thread_totals_print(report, shown, options, output, error);
        print_omitted((double)(all - shown), output);
    }
    if (option_given(options, OPTION_HIST))
        print_histograms(view, report);
    if (r == 0 && (option_given(options, OPTION_STACKS) ||
                   (options->stack_event && !options->flamegraph && !options->pprof)))
        r = stacks_print(report, options, output, error);
    return r;
}

static int print_json(const char *text, size_t length, Output *output, Error *error) {
    fwrite(text, 1, length, output->file);
    if (length == 0 || text[length - 1] != '\n')
        fputc('\n', output->file);
    return output_flush(output, error);
}

static int print_report_json(const Report *report, Output *output, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    ReportCursor cursor = {.report = report};

    while (report_write_next(&cursor, &text) && !text.failed)
        continue;
    return text.failed ? error_no_memory(error) : print_json(text.data, text.length, output, error);
}

int view_show(View *view, const Report *report, Error *error) {
    Output *output = view->output;

    int r = stack_files_write(&view->files, report, error);
    if (r < 0)
        return r;
    if (option_given(view->options, OPTION_FOLDED))
        return stacks_print_folded(report, output, error);
    if (output->format == OUTPUT_TEXT) {
        /* It stands apart from the last interval, and from what a command has printed. */
        if (view->n_shown > 0 || (output->is_stderr && output->terminal))
            fputc('\n', output->file);
        view->heading.of_interval = view->options->interval_ms > 0;
        heading_print(report, &view->heading, output);
    }
    caveats_print(report, &view->said, output);

    if (output->format == OUTPUT_JSON)
        return print_report_json(report, output, error);
    r = output->format == OUTPUT_CSV ? report_print_csv(report, view->options->interval_ms > 0, output, error)
                                     : print_text(view, report, error);
    view->n_shown++;
    return r < 0 ? r : output_flush(output, error);
}

int view_show_reply(View *view, const Buffer *reply, Error *error) {
    CLEANUP(report_freep) Report *report = NULL;

    if (view->output->format == OUTPUT_JSON && !view->options->flamegraph && !view->options->pprof)
        return print_json(buffer_text(reply), reply->length, view->output, error);
    const int r = report_parse(buffer_text(reply), reply->length, "pmusysd's report", &report, error);
    return r < 0 ? r : view_show(view, report, error);
}
