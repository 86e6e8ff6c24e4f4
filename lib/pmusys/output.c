#include "lib/pmusys/output.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "lib/report/write.h"
#include "lib/util/text.h"

#define FIGURE_WIDTH 14

void output_complain(const char *format, ...) {
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    AUTO_FREE char *inert = text_inert(text);
    dprintf(STDERR_FILENO, "libpmusys: %s\n", inert ? inert : "out of memory");
}

int destination_init(Destination *destination, const char *path) {
    if (!path || !*path)
        return 0;
    *destination = (Destination){path[0] == '/' ? NULL : getcwd(NULL, 0), strdup(path), getpid()};
    return destination->path ? 0 : -ENOMEM;
}

/* A child of a fork must not write over its parent's report. */
static char *path_for_this_process(const Destination *destination) {
    const char *path = destination->path;
    const char *mark = strstr(path, "%p");
    Buffer text = {0};

    if (destination->folder)
        buffer_printf(&text, "%s/", destination->folder);
    if (mark)
        buffer_printf(&text, "%.*s%d%s", (int)(mark - path), path, (int)getpid(), mark + 2);
    else if (getpid() != destination->pid)
        buffer_printf(&text, "%s.%d", path, (int)getpid());
    else
        buffer_add(&text, path);
    return buffer_take(&text);
}

static int save(const Report *report, const char *path) {
    CLEANUP(buffer_done) Buffer json = {0};
    ReportCursor cursor = {.report = report};

    while (report_write_next(&cursor, &json))
        continue;
    if (json.failed)
        return -ENOMEM;

    FILE *file = fopen(path, "we");
    if (!file)
        return -errno;
    const int r = fwrite(json.data, 1, json.length, file) == json.length ? 0 : -errno;
    return fclose(file) == 0 ? r : -errno;
}

static void add_figure(Buffer *text, double figure, int decimals, bool near_bias) {
    char cell[64] = "-";
    if (!isnan(figure))
        snprintf(cell, sizeof(cell), "%s%.*f", near_bias ? "~" : "", decimals, figure);
    buffer_printf(text, " %*s", FIGURE_WIDTH, cell);
}

/* A line for each event, since their names are long and their number is the user's choice. */
static void add_region(Buffer *text, const Report *report, const ReportRow *row, int name_width,
                       int event_width) {
    AUTO_FREE char *name = text_inert(row->region);
    bool is_first = true;

    for (size_t i = 0; i < report->n_events; i++) {
        const ReportEvent *event = &report->events[i];
        const ReportValue *value = &row->values[i];
        if (!event->counted)
            continue;

        if (is_first)
            buffer_printf(text, "%-*s %10.0f", name_width, name ? name : "?", row->measured);
        else
            buffer_printf(text, "%*s", name_width + 11, "");
        is_first = false;
        buffer_printf(text, "  %-*s", event_width, event->name);
        add_figure(text, value->total, 0, value->near_bias);
        add_figure(text, value->mean, 1, value->near_bias);
        add_figure(text, value->max, 0, false);
        buffer_add(text, event->is_time ? " ns" : "");
        if (value->coverage < 1)
            buffer_printf(text, " (from %.3g%% of the passes)", 100 * value->coverage);
        buffer_add(text, "\n");
    }
}

static void print_table(const Report *report) {
    CLEANUP(buffer_done) Buffer text = {0};
    size_t name_width = strlen("REGION");
    size_t event_width = 0;

    for (size_t i = 0; i < report->regions.count; i++)
        name_width = MAX(name_width, MIN(strlen(report->regions.items[i].region), 60));
    for (size_t i = 0; i < report->n_events; i++)
        event_width = MAX(event_width, report->events[i].counted ? strlen(report->events[i].name) : 0);

    buffer_add(&text, "libpmusys: ");
    text_add_inert(&text, report->scope);
    buffer_printf(&text, "\n%-*s %10s  %-*s %*s %*s %*s\n", (int)name_width, "REGION", "PASSES",
                  (int)event_width, "EVENT", FIGURE_WIDTH, "TOTAL", FIGURE_WIDTH, "PER PASS", FIGURE_WIDTH,
                  "MAX");
    for (size_t i = 0; i < report->regions.count; i++)
        add_region(&text, report, &report->regions.items[i], (int)name_width, (int)event_width);
    for (size_t i = 0; i < report->warnings.count; i++)
        buffer_printf(&text, "Warning: %s\n", report->warnings.items[i]);
    dprintf(STDERR_FILENO, "%s", buffer_text(&text));
}

void output_report(const Report *report, const Destination *destination) {
    if (destination->path) {
        AUTO_FREE char *path = path_for_this_process(destination);
        const int r = path ? save(report, path) : -ENOMEM;
        if (r == 0)
            return;
        output_complain("cannot write %s: %s", path ? path : destination->path, strerror(-r));
    }
    print_table(report);
}
