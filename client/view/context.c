#include "client/view/context.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "client/output/format.h"
#include "client/view/history.h"
#include "lib/events/machine.h"

#define COMMAND_COLUMNS 36U

static void add_command(Buffer *line, char *const *command) {
    for (char *const *word = command; *word; word++) {
        if (word > command && line->length + strlen(*word) > COMMAND_COLUMNS) {
            buffer_add(line, " ...");
            return;
        }
        buffer_add(line, word > command ? " " : "");
        format_shell_word(line,
                          word == command && strlen(*word) > COMMAND_COLUMNS / 2 ? basename(*word) : *word);
    }
}

/* As the local time of day. */
static void add_start(Buffer *line, const char *start) {
    struct tm fields = {0};

    const char *fraction = strptime(start, "%Y-%m-%dT%H:%M:%S", &fields);
    const time_t seconds = timegm(&fields);
    if (fraction && localtime_r(&seconds, &fields))
        buffer_printf(line, "%02d:%02d:%02d%.*s", fields.tm_hour, fields.tm_min, fields.tm_sec,
                      (int)strcspn(fraction, "Z"), fraction);
}

void heading_print(const Report *report, const Heading *heading, Output *output) {
    CLEANUP(buffer_done) Buffer line = {0};
    const char *dot = output_dot();
    const ReportRow *all = &report->totals;

    if (heading->of_interval && report->start)
        add_start(&line, report->start);
    else if (heading->command)
        add_command(&line, heading->command);
    else if (!heading->unnamed && report->profile)
        buffer_add(&line, report->profile);
    buffer_add(&line, line.length > 0 ? dot : "");
    if (report->history.present) {
        history_add_window(&line, report->start, report->history.end);
        buffer_add(&line, dot);
    }
    if (report_runs(report) > 1)
        buffer_printf(&line, "mean of %zu runs of ", report_runs(report));
    buffer_add(&line, format_span(report->seconds).text);
    if (report->delay > 0)
        buffer_printf(&line, " after the first %s", format_span(report->delay).text);
    if (report->per > 0)
        buffer_printf(&line, "%sper operation, of %.0f", dot, report->per);
    if (!heading->command && report->scope)
        buffer_printf(&line, "%s%s", dot, report->scope);

    const double finished = all->calls - all->in_flight;
    if (finished > 0)
        buffer_printf(&line, "%smeasured %s", dot, format_share(MIN(all->measured / finished, 1)).text);
    if (report_counts_calls(report))
        buffer_printf(&line, "%slost %s", dot, format_count(report_lost_sum(&report->lost)).text);
    else
        buffer_printf(&line, "%s%s stack samples", dot, format_count(report->account.samples).text);
    output_line(output, "%s", buffer_text(&line));
    history_print_context(report, output);
}

static bool same_trouble(const ReportEvent *a, const ReportEvent *b) {
    return a->reason && b->reason && strcmp(a->status, b->status) == 0 && strcmp(a->reason, b->reason) == 0;
}

static void say(Buffer *line, StringList *said, Output *output) {
    if (!string_list_contains(said, buffer_text(line))) {
        string_list_add(said, buffer_text(line));
        if (output->format == OUTPUT_TEXT)
            output_line(output, "%s", buffer_text(line));
        else if (!output->is_stderr)
            notice("%s", buffer_text(line));
    }
    buffer_clear(line);
}

void caveats_print(const Report *report, StringList *said, Output *output) {
    const ReportEvent *const end = report->events + report->n_events;
    CLEANUP(buffer_done) Buffer line = {0};

    for (const ReportEvent *event = report->events; event < end; event++) {
        const ReportEvent *first = report->events;
        while (first < event && !same_trouble(first, event))
            first++;
        if (first < event || !event->reason)
            continue;

        buffer_add(&line, event->counted ? "Partly counted: " : "Not counted: ");
        for (const ReportEvent *other = event; other < end; other++)
            if (same_trouble(event, other))
                buffer_printf(&line, "%s%s", other > event ? ", " : "", other->name);
        if (strcmp(event->reason, REASON_NO_PMU) == 0)
            buffer_add(&line, " (no PMU)");
        else
            buffer_printf(&line, ": %s", event->reason);
        say(&line, said, output);
    }
    for (size_t i = 0; i < report->warnings.count; i++)
        if (!report_repeats_reason(report, report->warnings.items[i])) {
            buffer_printf(&line, "Warning: %s", report->warnings.items[i]);
            say(&line, said, output);
        }
}

void legend_print(const Report *report, Output *output) {
    bool near_bias = false;
    bool estimated = false;

    for (size_t i = 0; i < report->rows.count; i++) {
        estimated |= report->rows.items[i].estimated;
        for (size_t j = 0; j < report->n_events; j++)
            near_bias |= report->rows.items[i].values[j].near_bias;
    }
    for (size_t i = 0; i < report->regions.count; i++)
        for (size_t j = 0; j < report->n_events; j++)
            near_bias |= report->regions.items[i].values[j].near_bias;
    for (const ReportEvent *event = report->events; event < report->events + report->n_events; event++)
        if (event->meaning && event->counted)
            output_line(output, "On this CPU, %s counts %s.", event->name, event->meaning);
    history_print_legend(report, output);
    if (near_bias)
        output_line(output, "~ marks a cost that is within the error of subtracting the probe's overhead.");
    if (report_runs(report) > 1)
        output_line(output, "NOISE is the standard deviation of the cost of a call between runs.");
    if (estimated && report_counts_calls(report) && key_list_mask(&report->by) != KEY_BIT(KEY_SYSCALL))
        output_line(output, "Rows are estimated from the calls that were measured.");
    /* The daemon warns of the other losses. */
    losses_print(&report->lost, "Lost", output);
}

const char *no_rows_text(const Report *report) {
    return report_counts_calls(report) ? "No calls." : "No sample fell into a syscall.";
}

void losses_print(const ReportLost *lost, const char *prefix, Output *output) {
    for (const ReportLoss *loss = lost->causes; loss < lost->causes + lost->n_causes; loss++) {
        const char *one = strcmp(loss->of, "passes") == 0 ? "pass" : "call";
        output_line(output, "%s: the cost of %s %s, because %s.", prefix, format_count(loss->count).text,
                    loss->count == 1 ? one : loss->of, loss->reason);
    }
}
