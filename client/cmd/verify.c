#include "client/cmd/verify.h"

#include <math.h>
#include <string.h>

#include "client/link/inspect.h"
#include "client/output/format.h"
#include "client/output/table.h"
#include "lib/util/times.h"

static bool is_skipped(const json_object *line) {
    return strcmp(inspect_text(line, "verdict"), "skipped") == 0;
}

static void add_figure(Table *table, const json_object *line, const char *name) {
    const double value = json_number(line, name);

    if (time_find(inspect_text(line, "event")) != TIME_COUNT || isnan(value))
        table_add(table, format_time(value).text);
    else
        table_printf(table, "%.*f", fabs(value) < 10 ? 2 : 0, value);
}

static int print_table(const json_object *lines, Output *output, Error *error) {
    static const char *const figures[] = {"untraced", "pmusys", "allowed"};
    CLEANUP(table_done) Table table = {0};

    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "CALL");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "EVENT");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "UNTRACED");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "PMUSYS");
    table_add_column(&table, COLUMN_NUMBER, 1, "ALLOWED");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "VERDICT");
    for (size_t i = 0; i < json_length(lines); i++) {
        const json_object *line = json_object_array_get_idx(lines, i);
        if (is_skipped(line))
            continue;
        table_add(&table, inspect_text(line, "what"));
        table_add(&table, inspect_text(line, "event"));
        for (size_t j = 0; j < ARRAY_SIZE(figures); j++)
            add_figure(&table, line, figures[j]);
        table_add(&table, inspect_text(line, "verdict"));
    }
    return table_print(&table, output, error);
}

/* Each reason once, with the events that it holds for. */
static void print_reasons(const json_object *lines, Output *output) {
    CLEANUP(string_list_done) StringList said = {0};

    for (size_t i = 0; i < json_length(lines); i++) {
        const json_object *line = json_object_array_get_idx(lines, i);
        const char *reason = json_text(line, "reason");
        CLEANUP(string_list_done) StringList events = {0};
        CLEANUP(buffer_done) Buffer names = {0};
        if (!reason || string_list_contains(&said, reason))
            continue;

        string_list_add(&said, reason);
        for (size_t j = i; j < json_length(lines); j++) {
            const json_object *other = json_object_array_get_idx(lines, j);
            const char *name = inspect_text(other, j + 1 == json_length(lines) ? "what" : "event");
            if (strcmp(inspect_text(other, "reason"), reason) == 0 && !string_list_contains(&events, name) &&
                string_list_add(&events, name) == 0)
                buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", name);
        }
        output_line(output, "%s: %s: %s", inspect_text(line, "verdict"), buffer_text(&names), reason);
    }
}

static int print_text(const json_object *answer, bool is_ok, Output *output, Error *error) {
    const json_object *machine = json_member(answer, "machine");
    const char *dot = output_dot();

    output_line(output, "%s%sLinux %s%shypervisor: %s", inspect_text(machine, "cpu"), dot,
                inspect_text(machine, "kernel"), dot, inspect_text(machine, "hypervisor"));
    const int r = print_table(json_member(answer, "lines"), output, error);
    if (r < 0)
        return r;
    print_reasons(json_member(answer, "lines"), output);
    fputc('\n', output->file);
    output_line(output, "%s",
                is_ok ? "pmusys agrees with all that could be checked here."
                      : "Some figures are off. If they stay so on a quiet machine, report the output of -j.");
    return 0;
}

int verify_show(Output *output, Error *error) {
    CLEANUP(json_object_putp) json_object *answer = NULL;

    int r = inspect("verify", NULL, &answer, error);
    if (r < 0)
        return r;
    const bool is_ok = json_object_get_boolean(json_member(answer, "ok"));
    r = output->format == OUTPUT_JSON ? inspect_print_json(answer, output, error)
                                      : print_text(answer, is_ok, output, error);
    if (r == 0)
        r = output_flush(output, error);
    return r < 0 ? r : !is_ok;
}
