#include "client/view/context.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "client/format.h"

#define COMMAND_COLUMNS 36U

static const struct {
    const char *name;
    const char *meaning;
} losses[] = {
    {"unpaired", "calls could not be followed from entry to exit, and have no cost"},
    {"table_full", "calls found the table full, and are in the row (other). Raise MaxRows="},
    {"probe_misses", "times the kernel skipped the probe, so counts may be short"},
};

double losses_sum(const json_object *lost) {
    double sum = 0;

    for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
        sum += json_number(lost, losses[i].name);
    return sum;
}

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
    if (report->runs > 1)
        buffer_printf(&line, "mean of %zu runs of ", report->runs);
    buffer_add(&line, format_span(report->seconds).text);
    if (!heading->command && report->scope)
        buffer_printf(&line, "%s%s", dot, report->scope);

    const double finished = all->calls - all->in_flight;
    if (finished > 0)
        buffer_printf(&line, "%smeasured %s", dot, format_share(MIN(all->measured / finished, 1)).text);
    buffer_printf(&line, "%slost %s", dot, format_count(losses_sum(json_member(report->json, "lost"))).text);
    output_line(output, "%s", buffer_text(&line));
}

static bool same_text(const json_object *a, const json_object *b, const char *key) {
    return json_object_equal(json_member(a, key), json_member(b, key));
}

static bool same_trouble(const json_object *events, size_t i, size_t j) {
    const json_object *a = json_object_array_get_idx(events, i);
    const json_object *b = json_object_array_get_idx(events, j);
    return same_text(a, b, "status") && same_text(a, b, "reason");
}

void caveats_collect(const json_object *events, const json_object *warnings, StringList *lines) {
    CLEANUP(buffer_done) Buffer line = {0};

    for (size_t i = 0; i < json_length(events); i++) {
        const json_object *event = json_object_array_get_idx(events, i);
        const char *status = json_text(event, "status");
        const char *reason = json_text(event, "reason");
        size_t first = 0;
        while (!same_trouble(events, first, i))
            first++;
        if (first < i || !status || !reason || strcmp(status, "counting") == 0)
            continue;

        buffer_clear(&line);
        buffer_add(&line, strcmp(status, "partial") == 0 ? "Partly counted: " : "Not counted: ");
        for (size_t j = i; j < json_length(events); j++) {
            const char *name = json_text(json_object_array_get_idx(events, j), "name");
            if (name && same_trouble(events, i, j))
                buffer_printf(&line, "%s%s", j > i ? ", " : "", name);
        }
        buffer_printf(&line, ": %s", reason);
        string_list_add(lines, buffer_text(&line));
    }

    for (size_t i = 0; i < json_length(warnings); i++) {
        const char *warning = json_object_get_string(json_object_array_get_idx(warnings, i));
        bool repeats = !warning;
        for (size_t j = 0; !repeats && j < json_length(events); j++) {
            const char *reason = json_text(json_object_array_get_idx(events, j), "reason");
            repeats = reason && *reason && strstr(warning, reason);
        }
        if (repeats)
            continue;
        buffer_clear(&line);
        buffer_printf(&line, "Warning: %s", warning);
        string_list_add(lines, buffer_text(&line));
    }
}

void caveats_print(const json_object *events, const json_object *warnings, StringList *said, Output *output) {
    CLEANUP(string_list_done) StringList lines = {0};

    caveats_collect(events, warnings, &lines);
    for (size_t i = 0; i < lines.count; i++) {
        if (string_list_contains(said, lines.items[i]))
            continue;
        string_list_add(said, lines.items[i]);
        if (output->format == OUTPUT_TEXT)
            output_line(output, "%s", lines.items[i]);
        else if (!output->is_stderr)
            notice("%s", lines.items[i]);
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
    if (near_bias)
        output_line(output, "~ marks a cost that is smaller than the doubt about the probe's own.");
    if (report->runs > 1)
        output_line(output, "NOISE is the standard deviation of the cost of a call between runs.");
    if (estimated && key_list_mask(&report->by) != KEY_BIT(KEY_SYSCALL))
        output_line(output, "Rows are estimated from the calls that were measured.");
    /* The daemon warns of the other losses. */
    if (report->lost.unpaired > 0)
        output_line(output, "Lost: %s %s.", format_count(report->lost.unpaired).text, losses[0].meaning);
}

void losses_print(const json_object *lost, const char *lead, Output *output) {
    for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
        const double count = json_number(lost, losses[i].name);
        if (count > 0)
            output_line(output, "%s: %s %s.", lead, format_count(count).text, losses[i].meaning);
    }
}
