#include "client/view/page.h"

#include <math.h>
#include <string.h>

#include "client/link/request.h"
#include "client/output/table.h"
#include "client/view/account.h"
#include "client/view/cells.h"
#include "client/view/context.h"
#include "client/view/histogram.h"
#include "client/view/history.h"
#include "client/view/rows.h"
#include "client/view/stacks.h"
#include "lib/syscalls/syscall-traits.h"

#define BREAKDOWN_ROWS "8"

typedef struct Page {
    const Connection *connection;
    const Buffer *path;
    const Options *options;
    Output *output;
} Page;

bool page_is_wanted(const Options *options) {
    static const OptionMask shapes =
        OPTION_BIT(OPTION_BY) | OPTION_BIT(OPTION_PER_THREAD) | OPTION_BIT(OPTION_INTERVAL) |
        OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_SEPARATOR) | OPTION_BIT(OPTION_FOLDED) |
        OPTION_BIT(OPTION_FLAMEGRAPH) | OPTION_BIT(OPTION_PPROF) | OPTION_BIT(OPTION_VERSUS);

    if (options->arguments.count != 1 || (options->given & shapes))
        return false;
    const char *name = options->arguments.items[0];
    return *name && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0' &&
           strcmp(name, "all") != 0;
}

static void print_summary(const Report *report, const ReportRow *row, Output *output) {
    CLEANUP(buffer_done) Buffer line = {0};
    const struct {
        double count;
        const char *what;
    } parts[] = {
        {row->interrupted, "interrupted"},
        {row->denied, "denied by seccomp"},
        {row->in_flight, "in flight"},
        {row->switches, row->switches == 1 ? "context switch" : "context switches"},
    };

    row_label(report, row, &line);
    if (!report_counts_calls(report)) {
        const ReportValue *value = &row->values[MAX(report_cost_event(report), 0)];
        output_line(output, "%s: CPU time %s +/- %s", buffer_text(&line), format_time(value->total).text,
                    format_time(value->total_error).text);
        return;
    }
    buffer_printf(&line, ": %.0f call%s", row->calls, row->calls == 1 ? "" : "s");
    if (row->calls > 0 && report->seconds > 0)
        buffer_printf(&line, " (%s/s), %.0f failed", format_count(row->calls / report->seconds).text,
                      row->errors);
    if (row->errors > 0)
        buffer_printf(&line, " (%s)", format_share(row->errors / row->calls).text);
    if (row->bytes > 0)
        buffer_printf(&line, ", %s moved", format_bytes(row->bytes).text);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (parts[i].count > 0)
            buffer_printf(&line, ", %s %s", format_count(parts[i].count).text, parts[i].what);
    if (row->peak)
        buffer_printf(&line, ", peak at %s", format_local_time(row->peak).text);
    output_line(output, "%s", buffer_text(&line));
}

static int print_events(const Page *page, const Report *report, const ReportRow *row, Error *error) {
    Output *output = page->output;
    CLEANUP(table_done) Table table = {0};
    bool sampled = false;
    bool has_percentiles = false;

    for (size_t i = 0; i < report->n_events; i++) {
        sampled |= !isnan(row->values[i].sampling_error);
        has_percentiles |= !isnan(row->values[i].p50);
    }

    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "EVENT");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "TOTAL");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "MEAN");
    if (sampled)
        table_add_column(&table, COLUMN_NUMBER, 2, "+/-");
    if (has_percentiles) {
        table_add_column(&table, COLUMN_NUMBER, 1, "P50");
        table_add_column(&table, COLUMN_NUMBER, 1, "P99");
        table_add_column(&table, COLUMN_NUMBER, 3, "MAX");
    }
    if (row->bytes > 0)
        table_add_column(&table, COLUMN_NUMBER, 3, "PER-BYTE");
    table_add_column(&table, COLUMN_NUMBER, 4, "BIAS");
    table_add_column(&table, COLUMN_NUMBER, 5, "OF-SCOPE");

    for (size_t i = 0; i < report->n_events; i++) {
        const ReportEvent *event = &report->events[i];
        const ReportValue *value = &row->values[i];
        if (!event_is_shown(event, page->options) || (time_is_wait(event->name) && !(row->switches > 0)))
            continue;

        table_add(&table, event->name);
        table_add(&table, cell_amount(row, event, value, value->total).text);
        table_add(&table, cell_per_call(row, event, value, value->mean).text);
        if (sampled)
            table_add(&table, format_amount(value->sampling_error, event->is_time).text);
        if (has_percentiles) {
            table_add(&table, format_amount(value->p50, event->is_time).text);
            table_add(&table, format_amount(value->p99, event->is_time).text);
            table_add(&table, format_amount(value->max, event->is_time).text);
        }
        if (row->bytes > 0)
            table_add(&table, format_amount(value->per_byte, event->is_time).text);
        table_add(&table, format_amount(event->bias, event->is_time).text);
        table_add(&table, format_share(value->total / event->net.total).text);
    }
    const int r = table_print(&table, output, error);

    if (!isnan(row->ratios[RATIO_IPC]))
        output_line(output, "Instructions a cycle: %s", format_ratio(row->ratios[RATIO_IPC]).text);
    if (!isnan(row->ratios[RATIO_CACHE_MISSES]))
        output_line(output, "Cache references that miss: %s",
                    format_share(row->ratios[RATIO_CACHE_MISSES]).text);
    return r;
}

static void print_account(const Report *report, const ReportRow *row, Output *output) {
    CLEANUP(buffer_done) Buffer line = {0};

    if (row->account) {
        account_describe(row->account, true, &line);
        output_line(output, "Sampled %s", buffer_text(&line));
    } else if (report->account.samples > 0)
        output_line(output,
                    "Too few stack samples to say how much is softirq, page faults, or entry and exit.");
}

/* Returns 0 when the profile does not record the key, or its history does not, and otherwise 1. */
static int print_breakdown(const Page *page, Key key, Error *error) {
    CLEANUP(buffer_done) Buffer path = {0};
    CLEANUP(report_freep) Report *report = NULL;

    buffer_add(&path, buffer_text(page->path));
    path_add_parameter(&path, "by", key_name(key));
    if (page->options->limit == 0)
        path_add_parameter(&path, "limit", BREAKDOWN_ROWS);
    int r = report_fetch(page->connection, &path, &report, error);
    if (r < 0)
        return strcmp(error->code, "key-not-recorded") == 0 || strcmp(error->code, "bad-parameter") == 0 ? 0
                                                                                                         : r;
    if (report->rows.count == 0)
        return 1;

    fputc('\n', page->output->file);
    r = rows_print(report, ROWS_BREAKDOWN, page->options, page->output, error);
    if (report->rows_omitted > 0)
        output_line(page->output, "... and %.0f more: see --by %s.", report->rows_omitted, key_name(key));
    return r < 0 ? r : 1;
}

static void print_errnos(const ReportRow *row, Output *output) {
    CLEANUP(buffer_done) Buffer line = {0};

    for (size_t i = 0; i < row->n_errnos; i++)
        buffer_printf(&line, "%s%s %s", i > 0 ? ", " : "", row->errnos[i].name,
                      format_count(row->errnos[i].calls).text);
    if (line.length > 0)
        output_line(output, "Errors: %s", buffer_text(&line));
}

static int print_breakdowns(const Page *page, const Report *report, Error *error) {
    const Abi abi = host_abi(0);
    const SyscallTraits traits = syscall_traits(abi, syscall_number(abi, page->options->arguments.items[0]));

    int r = print_breakdown(page, KEY_RESULT, error);
    for (size_t i = 0; r == 0 && i < report->rows.count; i++)
        print_errnos(&report->rows.items[i], page->output);
    FOR_EACH_KEY(key, (traits.op_argument >= 0 ? keys_with(KEY_IS_OPERATION) : 0) |
                          (traits.fd_argument >= 0 ? keys_with(KEY_IS_DESCRIPTOR) : 0))
        r = r < 0 ? r : print_breakdown(page, key, error);
    if (r >= 0)
        r = print_breakdown(page, KEY_COMM, error);
    return MIN(r, 0);
}

int page_show(const Connection *connection, const Buffer *path, const Options *options, Output *output,
              Error *error) {
    const Page page = {connection, path, options, output};
    CLEANUP(report_freep) Report *report = NULL;
    CLEANUP(string_list_done) StringList said = {0};

    int r = report_fetch(connection, path, &report, error);
    if (r < 0)
        return r;
    heading_print(report, &(Heading){0}, output);
    caveats_print(report, &said, output);
    if (report->rows.count == 0)
        output_line(output, "%s", no_rows_text(report));

    for (size_t i = 0; r == 0 && i < report->rows.count; i++) {
        const ReportRow *row = &report->rows.items[i];
        fputc('\n', output->file);
        print_summary(report, row, output);
        if (row_has_samples(row))
            r = print_events(&page, report, row, error);
        if (row->calls != 0)
            print_account(report, row, output);
        if (histograms_print(report, row, options, output) == 0 && option_given(options, OPTION_HIST) &&
            row->measured > 0)
            output_line(output, NO_HISTOGRAMS);
    }
    if (r == 0 && report->totals.measured != 0) {
        r = report->stacks.present ? 0 : print_breakdowns(&page, report, error);
        fputc('\n', output->file);
        legend_print(report, output);
        if (report->rows.count > 0 && report->rows.items[0].estimated && report_counts_calls(report))
            output_line(output,
                        "The total calls and failures are exact. The rest is estimated from the calls "
                        "that were measured.");
        for (size_t i = 0; i < report->notes.count; i++)
            output_line(output, "%s", report->notes.items[i]);
    }
    if (r == 0 && report->stacks.present)
        r = stacks_print(report, options, output, error);
    return r < 0 ? r : output_flush(output, error);
}
