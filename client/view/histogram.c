#include "client/view/histogram.h"

#include <math.h>
#include <string.h>

#include "client/output/format.h"
#include "client/view/fields.h"

#define LINES_MAX 20U
#define FINEST_LEVEL (-2)
#define COARSEST_LEVEL 2
#define LABEL_COLUMNS 38U
#define SMALL_COUNT 10000
#define BAR_MAX 60U

/* The line that holds an amount. Below level 0 a power of two is split into several lines, and above it a
 * line spans several powers. The daemon's buckets are finer than any of them, so none is split. */
static ReportBucket line_around(double amount, int level) {
    if (amount < 1)
        return (ReportBucket){.low = MIN(amount, 0), .high = 1};

    const int powers = 1 << MAX(level, 0);
    const double base = ldexp(1, ilogb(amount) / powers * powers);
    if (level >= 0)
        return (ReportBucket){.low = base, .high = ldexp(base, powers)};
    const double step = MAX(ldexp(base, level), 1);
    const double low = floor(amount / step) * step;
    return (ReportBucket){.low = low, .high = low + step};
}

/* Returns the number of lines, empty ones too, or 0 if they do not fit. */
static size_t gather(const ReportValue *value, int level, ReportBucket lines[static LINES_MAX]) {
    size_t n = 1;

    lines[0] = line_around(value->buckets[0].low, level);
    for (size_t i = 0; i < value->n_buckets; i++) {
        for (; value->buckets[i].low >= lines[n - 1].high; n++) {
            if (n == LINES_MAX)
                return 0;
            lines[n] = line_around(lines[n - 1].high, level);
        }
        lines[n - 1].calls += value->buckets[i].calls;
        lines[n - 1].high = MAX(lines[n - 1].high, value->buckets[i].high);
    }
    return n;
}

/* A bucket with any calls shows something. */
static void print_bar(double columns, FILE *file) {
    static const char *const eighths[] = {"",       "\u258f", "\u258e", "\u258d",
                                          "\u258c", "\u258b", "\u258a", "\u2589"};
    const bool fine = locale_is_utf8();
    const size_t length = (size_t)ceil(columns * 8);

    for (size_t i = 0; i < length / 8; i++)
        fputs(fine ? "\u2588" : "#", file);
    fputs(fine ? eighths[length % 8] : (length % 8 ? "." : ""), file);
}

/* Where single counts can be told apart, both ends are in the range. */
static void print_range(const ReportBucket *line, bool is_time, FILE *file) {
    const double last = line->high - (!is_time && line->high < SMALL_COUNT);

    if (last == line->low)
        fprintf(file, "%9s%12s", format_count(last).text, "");
    else
        fprintf(file, "%9s .. %-8s", format_amount(line->low, is_time).text,
                format_amount(last, is_time).text);
}

static void print_histogram(const ReportEvent *event, const ReportValue *value, Output *output) {
    ReportBucket lines[LINES_MAX];
    size_t n_lines = 0;
    const size_t width = MIN(MAX(output_width(output), LABEL_COLUMNS + 1) - LABEL_COLUMNS, BAR_MAX);
    double most = 0;
    double all = 0;

    for (int level = FINEST_LEVEL; n_lines == 0 && level <= COARSEST_LEVEL; level++)
        n_lines = gather(value, level, lines);
    for (size_t i = 0; i < n_lines; i++) {
        most = MAX(most, lines[i].calls);
        all += lines[i].calls;
    }
    for (size_t i = 0; most > 0 && i < n_lines; i++) {
        print_range(&lines[i], event->is_time, output->file);
        fprintf(output->file, " %7s %6s%s", format_count(lines[i].calls).text,
                format_share(lines[i].calls / all).text, lines[i].calls > 0 ? "  " : "");
        print_bar(lines[i].calls / most * (double)width, output->file);
        fputc('\n', output->file);
    }
}

static bool is_wanted(const Report *report, size_t event, const Options *options) {
    const char *name = report->events[event].name;

    if (options->events.count == 0)
        return (int)event == rows_cost_event(report);
    for (size_t i = 0; i < options->events.count; i++)
        if (strstr(options->events.items[i], name))
            return true;
    return !report->events[event].is_time;
}

size_t histograms_print(const Report *report, const ReportRow *row, const Options *options, Output *output) {
    CLEANUP(buffer_done) Buffer label = {0};
    size_t count = 0;

    row_label(report, row, &label);
    for (size_t i = 0; i < report->n_events; i++) {
        if (row->values[i].n_buckets == 0 || !is_wanted(report, i, options))
            continue;
        fputc('\n', output->file);
        output_line(output, "%s: %s by %s", buffer_text(&label), row->region ? "passes" : "calls",
                    report->events[i].name);
        print_histogram(&report->events[i], &row->values[i], output);
        count++;
    }
    return count;
}
