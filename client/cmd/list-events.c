#include <string.h>

#include "client/cmd/list.h"
#include "client/link/request.h"
#include "client/output/table.h"
#include "client/output/wrap.h"
#include "lib/util/text.h"

#define NAME_WIDTH 27
#define STATUS_WIDTH 15

static int find(const Options *options, const char *word, json_object **ret, Error *error) {
    CLEANUP(json_object_putp) json_object *answer = NULL;
    CLEANUP(buffer_done) Buffer path = {0};
    Connection connection;
    int r = connection_init(&connection, options, error);
    if (r < 0)
        return r;

    buffer_add(&path, "/v1/events");
    path_add_parameter(&path, "word", word);
    if (path.failed)
        return error_no_memory(error);

    /* The daemon has the privilege to try what this user may not. */
    const bool ask = !connection_asks_for_private(&connection);
    if (ask)
        r = connection_request_json(&connection, "GET", path.data, NULL, &answer, error);
    if (!ask || (r < 0 && !options->socket))
        r = inspect("events", word, &answer, error);
    if (r < 0)
        return r;

    json_object *events = json_member(answer, "events");
    if (!json_object_is_type(events, json_type_array))
        return error_set(error, EIO, "no-daemon", "pmusysd's answer has no list of events");
    *ret = json_object_get(events);
    return 0;
}

static const char *alias_of(const json_object *event) {
    const json_object *aliases = json_member(event, "aliases");
    return json_length(aliases) > 0 ? json_object_get_string(json_object_array_get_idx(aliases, 0)) : NULL;
}

static bool has_text(const json_object *event, const char *key, const char *text) {
    return strcmp(inspect_text(event, key), text) == 0;
}

static int print_csv(const json_object *events, Output *output, Error *error) {
    static const char *const titles[] = {"name", "status", "kind",        "alias",
                                         "type", "config", "description", "reason"};
    CLEANUP(table_done) Table table = {0};
    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "%s", titles[i]);

    for (size_t i = 0; i < json_length(events); i++) {
        const json_object *event = json_object_array_get_idx(events, i);
        const json_object *attr = json_member(event, "attr");
        table_add(&table, json_text(event, "name"));
        table_add(&table, json_text(event, "status"));
        table_add(&table, json_text(event, "kind"));
        table_add(&table, alias_of(event));
        table_printf(&table, "%.0f", json_number(attr, "type"));
        table_add(&table, json_text(attr, "config"));
        table_add(&table, json_text(event, "description"));
        table_add(&table, json_text(event, "reason"));
    }
    return table_print(&table, output, error);
}

/* Without a word, the table is of what the machine has; the rest is only named below it. */
static bool is_in_table(const json_object *event, bool searched) {
    return searched || !has_text(event, "status", "not-supported");
}

/* A name is there to be copied, so it is never cut short: a long one gets a line to itself. */
static void print_row(Output *output, const char *name, const char *status, const char *description) {
    const bool beside = wrap_has_room(output, NAME_WIDTH + STATUS_WIDTH);
    const int indent = beside ? NAME_WIDTH : 2;
    AUTO_FREE char *inert = text_inert(name);

    int used = fprintf(output->file, "%s", inert ? inert : "");
    if (used + 2 > indent && output_width(output) != SIZE_MAX) {
        fputc('\n', output->file);
        used = 0;
    }
    fprintf(output->file, "%*s%-*s", MAX(indent - used, 2), "", *description ? STATUS_WIDTH : 0, status);
    wrap_print(output, description, indent + STATUS_WIDTH, beside ? indent + STATUS_WIDTH : indent);
}

static void print_table(const json_object *events, bool searched, Output *output) {
    CLEANUP(buffer_done) Buffer text = {0};

    print_row(output, "EVENT", "STATUS", "DESCRIPTION");
    for (size_t i = 0; i < json_length(events); i++) {
        const json_object *event = json_object_array_get_idx(events, i);
        if (!is_in_table(event, searched))
            continue;

        buffer_clear(&text);
        buffer_add(&text, inspect_text(event, "description"));
        if (alias_of(event))
            buffer_printf(&text, text.length > 0 ? " (also: %s)" : "also: %s", alias_of(event));
        print_row(output, inspect_text(event, "name"), inspect_text(event, "status"), buffer_text(&text));
    }
}

/* Vendors' names come by the hundred, so those are counted. */
static void explain(const json_object *events, const json_object *first, bool searched, Output *output) {
    const char *reason = json_text(first, "reason");
    CLEANUP(buffer_done) Buffer names = {0};
    size_t n_vendor = 0;

    for (size_t i = 0; i < json_length(events); i++) {
        const json_object *event = json_object_array_get_idx(events, i);
        if (!has_text(event, "reason", reason) || is_in_table(event, searched))
            continue;
        if (has_text(event, "kind", "vendor"))
            n_vendor++;
        else
            buffer_printf(&names, " %s", inspect_text(event, "name"));
    }
    if (n_vendor > 0)
        buffer_printf(&names, " (%zu of the vendor's)", n_vendor);

    /* The reader is already there. */
    const char *pointer = strstr(reason, ". See 'pmusys list");
    fputc('\n', output->file);
    output_line(output, "%s: %.*s.", inspect_text(first, "status"),
                (int)(pointer ? (size_t)(pointer - reason) : strlen(reason)), reason);
    if (names.length > 0)
        output_line(output, " %s", buffer_text(&names));
}

static int print(const json_object *events, bool searched, Output *output, Error *error) {
    if (output->format == OUTPUT_CSV)
        return print_csv(events, output, error);

    CLEANUP(string_list_done) StringList explained = {0};
    int r = 0;
    print_table(events, searched, output);
    if (!searched) {
        fputc('\n', output->file);
        output_line(output, "cpu-time, wall-time, blocked-time and runnable-time are always measured.");
    }
    for (size_t i = 0; i < json_length(events) && r == 0; i++) {
        const json_object *event = json_object_array_get_idx(events, i);
        const char *reason = json_text(event, "reason");
        if (!reason || string_list_contains(&explained, reason))
            continue;
        explain(events, event, searched, output);
        if (string_list_add(&explained, reason) < 0)
            r = error_no_memory(error);
    }
    return r;
}

const Listing listing_events = {"events", find, print};
