#include <math.h>
#include <string.h>

#include "client/cmd/command.h"
#include "client/link/request.h"
#include "client/output/format.h"
#include "client/output/table.h"
#include "client/view/context.h"
#include "client/view/history.h"

static const char *text_of(const json_object *object, const char *key) {
    const char *text = json_text(object, key);
    return text ? text : "-";
}

/* `member` names the text in each item, or is NULL for an array of texts. */
static void add_joined(Table *table, const json_object *array, const char *member) {
    CLEANUP(buffer_done) Buffer text = {0};

    for (size_t i = 0; i < json_length(array); i++) {
        json_object *item = json_object_array_get_idx(array, i);
        const char *word = member ? json_text(item, member) : json_object_get_string(item);
        if (word)
            buffer_printf(&text, "%s%s", text.length > 0 ? "," : "", word);
    }
    table_add(table, text.length > 0 ? text.data : "-");
}

/* Finer than format_share(): a budget is a fraction of a percent. */
static Figure format_overhead(double share) {
    Figure figure = {"-"};

    if (share > 0 && share < 0.000005)
        return (Figure){"<0.001%"};
    if (isfinite(share))
        snprintf(figure.text, sizeof(figure.text), "%.3f%%", share * 100);
    return figure;
}

static void print_history(const json_object *history, Output *output) {
    if (!history)
        return;
    output_line(output, "History%s%s is in %s: %s of %s.", json_text(history, "start") ? " since " : "",
                json_text(history, "start") ? format_local_time(json_text(history, "start")).text : "",
                json_text(history, "directory") ?: "memory", format_bytes(json_number(history, "bytes")).text,
                format_bytes(json_number(history, "limit")).text);
    if (json_text(history, "reason"))
        output_line(output, "Warning: %s", json_text(history, "reason"));
}

static void print_daemon(const json_object *status, Output *output) {
    const json_object *host = json_member(status, "host");
    const json_object *memory = json_member(status, "memory");
    const char *dot = output_dot();

    output_line(output, "pmusysd %s%sPID %s%sup %s%s%s resident, %s in maps", text_of(status, "version"), dot,
                format_exact(json_number(status, "pid")).text, dot,
                format_span(json_number(status, "uptime_seconds")).text, dot,
                format_bytes(json_number(memory, "resident_bytes")).text,
                format_bytes(json_number(memory, "maps_bytes")).text);
    output_line(output, "%s%sLinux %s (%s)%s%s x %s", text_of(host, "name"), dot, text_of(host, "kernel"),
                strcmp(text_of(status, "attachment"), "none") == 0 ? "no tracepoints"
                                                                   : text_of(status, "attachment"),
                dot, format_count(json_number(host, "cpus")).text, text_of(host, "cpu"));
    print_history(json_member(status, "history"), output);
    if (json_text(status, "listen"))
        output_line(output, "Serving TCP at %s.", json_text(status, "listen"));
    if (json_text(status, "reload_error"))
        output_line(output, "Warning: the last reload failed, so the configuration before it still holds: %s",
                    json_text(status, "reload_error"));
}

static int print_profiles(const json_object *status, Output *output, Error *error) {
    const json_object *profiles = json_member(status, "profiles");
    CLEANUP(table_done) Table table = {0};

    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "PROFILE");
    table_add_column(&table, COLUMN_NUMBER, 2, "AGE");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "CALLS");
    table_add_column(&table, COLUMN_NUMBER, 1, "MEASURED");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "LOST");
    table_add_column(&table, COLUMN_NUMBER, 3, "ROWS");
    table_add_column(&table, COLUMN_NUMBER, 5, "MARKS");
    table_add_column(&table, COLUMN_TEXT, 4, "MEASURE");
    table_add_column(&table, COLUMN_TEXT, 5, "OWNER");
    table_add_column(&table, COLUMN_TEXT, 1, "SCOPE");
    table_add_column(&table, COLUMN_TEXT, 6, "KEYS");

    for (size_t i = 0; i < json_length(profiles); i++) {
        const json_object *profile = json_object_array_get_idx(profiles, i);
        const double calls = json_number(profile, "calls");

        table_add(&table, text_of(profile, "name"));
        table_add(&table, format_span(json_number(profile, "seconds")).text);
        table_add(&table, format_count(calls).text);
        table_add(&table, format_share(json_number(profile, "measured") / calls).text);
        CLEANUP(report_freep) Report *report = NULL;
        table_add(&table, report_from_members(profile, &report, NULL) < 0
                              ? "-"
                              : format_count(report_lost_sum(&report->lost)).text);
        table_printf(&table, "%s/%s", format_exact(json_number(profile, "rows")).text,
                     format_exact(json_number(profile, "max_rows")).text);
        table_add(&table, format_count(json_number(profile, "marks")).text);
        table_add(&table, text_of(profile, "measure"));
        if (json_flag(profile, "configured"))
            table_add(&table, "configured");
        else
            table_printf(&table, "uid %s", format_exact(json_number(profile, "owner")).text);
        table_add(&table, text_of(json_member(profile, "scope"), "description"));
        add_joined(&table, json_member(profile, "by"), NULL);
    }
    if (json_length(profiles) == 0)
        output_line(output, "No profiles.");
    return table_print(&table, output, error);
}

static int print_counters(const json_object *status, Output *output, Error *error) {
    const json_object *counters = json_member(status, "counters");
    CLEANUP(table_done) Table table = {0};

    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "COUNTER");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "STATUS");
    table_add_column(&table, COLUMN_NUMBER, 2, "TYPE");
    table_add_column(&table, COLUMN_NUMBER, 2, "CONFIG");
    table_add_column(&table, COLUMN_TEXT, 1, "PROFILES");

    for (size_t i = 0; i < json_length(counters); i++) {
        const json_object *counter = json_object_array_get_idx(counters, i);
        table_add(&table, text_of(counter, "name"));
        table_add(&table, text_of(counter, "status"));
        table_add(&table, format_count(json_number(json_member(counter, "attr"), "type")).text);
        table_add(&table, text_of(json_member(counter, "attr"), "config"));
        add_joined(&table, json_member(counter, "holders"), NULL);
    }
    if (json_length(counters) == 0)
        output_line(output, "No counters are open.");
    return table_print(&table, output, error);
}

static int print_overhead(const json_object *status, Output *output, Error *error) {
    static const struct {
        const char *share;
        const char *cost;
        const char *rate;
        const char *meaning;
    } parts[] = {
        {"floor", "floor_ns", "calls_per_second", "the tracepoints, as with any tracer"},
        {"counting", "counting_ns", NULL, "counting the calls and the switches"},
        {"measuring", "measuring_ns", "measured_per_second", "reading the counters"},
        {"total", NULL, NULL, NULL},
    };
    const json_object *overhead = json_member(status, "overhead");
    CLEANUP(table_done) Table table = {0};

    if (strcmp(text_of(status, "attachment"), "none") == 0) {
        output_line(output, "No tracepoint is attached, so calls and context switches cost nothing extra.");
        return 0;
    }
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "OVERHEAD");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "OF-ALL-CPU");
    table_add_column(&table, COLUMN_NUMBER, 1, "PER-CALL");
    table_add_column(&table, COLUMN_NUMBER, 2, "CALLS/S");
    table_add_column(&table, COLUMN_TEXT, 3, "SPENT ON");

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        table_add(&table, parts[i].share);
        table_add(&table, format_overhead(json_number(overhead, parts[i].share)).text);
        table_add(&table, parts[i].cost ? format_time(json_number(overhead, parts[i].cost)).text : NULL);
        table_add(&table, parts[i].rate ? format_count(json_number(overhead, parts[i].rate)).text : NULL);
        table_add(&table, parts[i].meaning);
    }
    const int r = table_print(&table, output, error);
    if (!isnan(json_number(overhead, "switching") + json_number(overhead, "switch_ns")))
        output_line(output, "Counting includes %s for context switches: %s a second, at %s each.",
                    format_overhead(json_number(overhead, "switching")).text,
                    format_count(json_number(overhead, "switches_per_second")).text,
                    format_time(json_number(overhead, "switch_ns")).text);
    output_line(output, "Measure=auto holds measuring to %g%%. Measure=none avoids all three.",
                json_number(overhead, "budget") * 100);
    return r;
}

/* `object` is the status, or one of its profiles. */
static void print_troubles(const json_object *object, StringList *said, Output *output) {
    CLEANUP(report_freep) Report *report = NULL;
    char prefix[96];

    if (report_from_members(object, &report, NULL) < 0)
        return;
    snprintf(prefix, sizeof(prefix), "Lost in %s", text_of(object, "name"));
    caveats_print(report, said, output);
    losses_print(&report->lost, prefix, output);
    if (report->lost.table_full > 0)
        output_line(output, "%s: the row of %s call%s, because the table was full. Raise MaxRows=.", prefix,
                    format_count(report->lost.table_full).text, report->lost.table_full == 1 ? "" : "s");
    if (report->lost.probe_misses > 0)
        output_line(output, "%s: %s run%s of the probe that the kernel skipped, so counts may be short.",
                    prefix, format_count(report->lost.probe_misses).text,
                    report->lost.probe_misses == 1 ? "" : "s");
}

static int run(const Options *options, Error *error) {
    static int (*const sections[])(const json_object *, Output *, Error *) = {print_profiles, print_counters,
                                                                              print_overhead};
    Connection connection;
    CLEANUP(output_done) Output output = {0};
    CLEANUP(json_object_putp) json_object *status = NULL;
    CLEANUP(string_list_done) StringList said = {0};

    int r = options_expect_arguments(options, 0, 0, "", error);
    if (r == 0)
        r = connection_init(&connection, options, error);
    if (r == 0)
        r = connection_request_json(&connection, "GET", "/v1/status", NULL, &status, error);
    if (r == 0)
        r = output_open(&output, options, STDOUT_FILENO, error);
    if (r < 0)
        return r;
    if (output.format == OUTPUT_JSON)
        return output_json(&output, status, error);

    print_daemon(status, &output);
    for (size_t i = 0; i < json_length(json_member(status, "profiles")); i++)
        print_troubles(json_object_array_get_idx(json_member(status, "profiles"), i), &said, &output);
    print_troubles(status, &said, &output);
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(sections); i++) {
        fputc('\n', output.file);
        r = sections[i](status, &output, error);
    }
    return r < 0 ? r : output_flush(&output, error);
}

const Command command_status = {
    .name = "status",
    .usage = "[OPTION...]",
    .summary = "Show the daemon's profiles, counters, losses and overhead",
    .options = OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
