#include "client/view/history.h"

#include <string.h>
#include <time.h>

#include "lib/util/wall-time.h"

/* Of gaps, and of restarts. */
#define LISTED_MAX 4

static bool to_local(const char *iso, struct tm *ret) {
    int64_t ms;

    return iso && wall_time_parse(iso, 0, 0, &ms, NULL) == 0 && localtime_r(&(time_t){ms / 1000}, ret);
}

Figure format_local_time(const char *iso) {
    Figure figure = {"-"};
    struct tm then;
    struct tm today;

    if (to_local(iso, &then) && localtime_r(&(time_t){time(NULL)}, &today))
        strftime(figure.text, sizeof(figure.text),
                 then.tm_year == today.tm_year && then.tm_yday == today.tm_yday ? "%H:%M:%S"
                                                                                : "%m-%d %H:%M:%S",
                 &then);
    return figure;
}

void history_add_window(Buffer *line, const char *start, const char *end) {
    buffer_printf(line, "%s to %s", format_local_time(start).text, format_local_time(end).text);
}

static void print_gaps(const ReportHistory *history, Output *output) {
    CLEANUP(buffer_done) Buffer line = {0};
    double rest = 0;

    for (size_t i = 0; i < history->n_gaps; i++)
        if (i < LISTED_MAX)
            buffer_printf(&line, "%s%s from %s", i > 0 ? ", " : "",
                          format_span(history->gaps[i].seconds).text,
                          format_local_time(history->gaps[i].start).text);
        else
            rest += history->gaps[i].seconds;
    if (history->n_gaps > LISTED_MAX)
        buffer_printf(&line, ", and %s in %zu more", format_span(rest).text, history->n_gaps - LISTED_MAX);
    if (line.length > 0)
        output_line(output, "Not measured: %s.", buffer_text(&line));
}

static void print_changes(const ReportHistory *history, Output *output) {
    CLEANUP(buffer_done) Buffer restarts = {0};
    size_t count = 0;

    for (const ReportChange *change = history->changes; change < history->changes + history->n_changes;
         change++)
        if (strcmp(change->what, "kernel") == 0)
            output_line(output, "The kernel changed to %s at %s.", change->kernel,
                        format_local_time(change->time).text);
        else if (count++ < LISTED_MAX)
            buffer_printf(&restarts, "%s%s (%s)", count > 1 ? ", " : "", format_local_time(change->time).text,
                          change->what);
    if (count > LISTED_MAX)
        buffer_printf(&restarts, ", and %zu more times", count - LISTED_MAX);
    if (count > 0)
        output_line(output, "Measuring began anew at %s.", buffer_text(&restarts));
}

void history_print_context(const Report *report, Output *output) {
    const ReportVersus *versus = &report->versus;
    CLEANUP(buffer_done) Buffer line = {0};

    if (versus->kind) {
        history_add_window(&line, versus->start, versus->end);
        buffer_printf(&line, "%s%s", output_dot(), format_span(versus->seconds).text);
        if (versus->kernel && report->host.kernel && strcmp(versus->kernel, report->host.kernel) != 0)
            buffer_printf(&line, "%sLinux %s, now %s", output_dot(), versus->kernel, report->host.kernel);
        output_line(output, "versus %s%s", strcmp(versus->kind, "boot") == 0 ? "the boot before, " : "",
                    buffer_text(&line));
    }
    print_gaps(&report->history, output);
    print_changes(&report->history, output);
}

void history_print_legend(const Report *report, Output *output) {
    if (report->versus.kind && report->versus.event && report->rows.count > 0)
        output_line(
            output,
            "CHANGE is in %s, against the earlier window scaled to this one's length. CAUSE says whether "
            "the number of calls or the cost of a call made most of it.",
            report->versus.event);
}
