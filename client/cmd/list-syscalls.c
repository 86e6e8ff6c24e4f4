#include <string.h>

#include "client/cmd/list.h"
#include "client/output/table.h"
#include "lib/syscalls/syscall-set.h"
#include "lib/util/json-writer.h"

/* A word that starts with one of these is a set in strace's notation; any other is a part of a name. */
#define SET_SIGNS "%/!"

static int finish_array(const Buffer *text, json_object **ret, Error *error) {
    json_object *array = text->failed ? NULL : json_tokener_parse(buffer_text(text));
    if (!array)
        return error_no_memory(error);
    *ret = array;
    return 0;
}

/* A class may have two names. */
static bool is_first_name(const SyscallClass *class) {
    const SyscallClass *first = syscall_classes;
    while (first->flag != class->flag)
        first++;
    return first == class;
}

static bool is_in_set(const SyscallSet *set, const Syscall *call) {
    for (size_t i = 0; i < host_abi_count(); i++)
        if (call->numbers[host_abi(i)] >= 0 &&
            syscall_set_contains(set, host_abi(i), call->numbers[host_abi(i)]))
            return true;
    return false;
}

static void write_syscall(JsonWriter *writer, const Syscall *call) {
    jw_object_begin(writer, NULL);
    jw_string(writer, "name", call->name);
    jw_object_begin(writer, "numbers");
    for (size_t i = 0; i < host_abi_count(); i++)
        if (call->numbers[host_abi(i)] >= 0)
            jw_int(writer, abi_name(host_abi(i)), call->numbers[host_abi(i)]);
    jw_object_end(writer);

    jw_array_begin(writer, "classes");
    for (const SyscallClass *class = syscall_classes; class->name; class ++)
        if ((call->flags & class->flag) && is_first_name(class))
            jw_string(writer, NULL, class->name);
    jw_array_end(writer);
    jw_object_end(writer);
}

static int find_syscalls(UNUSED const Options *options, const char *word, json_object **ret, Error *error) {
    CLEANUP(syscall_set_freep) SyscallSet *set = NULL;
    const bool is_set = word && strspn(word, SET_SIGNS) > 0;
    const int r = is_set ? syscall_set_parse(word, NULL, &set, error) : 0;
    if (r < 0)
        return r;

    CLEANUP(buffer_done) Buffer text = {0};
    JsonWriter writer = {.buffer = &text};
    jw_array_begin(&writer, NULL);
    for (size_t i = 0; i < syscall_table_size; i++)
        if (is_in_set(set, &syscall_table[i]) && (!word || is_set || strcasestr(syscall_table[i].name, word)))
            write_syscall(&writer, &syscall_table[i]);
    jw_array_end(&writer);
    return finish_array(&text, ret, error);
}

static int find_classes(UNUSED const Options *options, const char *word, json_object **ret, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    JsonWriter writer = {.buffer = &text};

    jw_array_begin(&writer, NULL);
    for (const SyscallClass *class = syscall_classes; class->name; class ++) {
        if (word && !strcasestr(class->name, word))
            continue;
        jw_object_begin(&writer, NULL);
        jw_string(&writer, "name", class->name);
        jw_array_begin(&writer, "syscalls");
        for (size_t i = 0; i < syscall_table_size; i++)
            if ((syscall_table[i].flags & class->flag) && syscall_is_on_host(&syscall_table[i]))
                jw_string(&writer, NULL, syscall_table[i].name);
        jw_array_end(&writer);
        jw_object_end(&writer);
    }
    jw_array_end(&writer);
    return finish_array(&text, ret, error);
}

static void add_names(Table *table, const json_object *names) {
    CLEANUP(buffer_done) Buffer text = {0};
    for (size_t i = 0; i < json_length(names); i++)
        buffer_printf(&text, "%s%s", i > 0 ? " " : "",
                      json_object_get_string(json_object_array_get_idx(names, i)));
    table->cells.failed |= text.failed;
    table_add(table, buffer_text(&text));
}

static int print_syscalls(const json_object *calls, UNUSED bool searched, Output *output, Error *error) {
    const bool csv = output->format == OUTPUT_CSV;
    CLEANUP(table_done) Table table = {0};
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, csv ? "name" : "SYSCALL");
    for (unsigned i = 0; i < host_abi_count(); i++)
        table_add_column(&table, COLUMN_NUMBER, 2 * i, "%s", abi_name(host_abi(i)));
    table_add_column(&table, COLUMN_TEXT, 1, csv ? "classes" : "CLASSES");

    for (size_t i = 0; i < json_length(calls); i++) {
        const json_object *call = json_object_array_get_idx(calls, i);
        table_add(&table, json_text(call, "name"));
        for (size_t j = 0; j < host_abi_count(); j++) {
            json_object *number = json_member(json_member(call, "numbers"), abi_name(host_abi(j)));
            table_add(&table, number ? json_object_get_string(number) : csv ? "" : "-");
        }
        add_names(&table, json_member(call, "classes"));
    }
    return table_print(&table, output, error);
}

static int print_classes(const json_object *classes, UNUSED bool searched, Output *output, Error *error) {
    const bool csv = output->format == OUTPUT_CSV;
    CLEANUP(table_done) Table table = {0};
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, csv ? "name" : "CLASS");
    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, csv ? "size" : "SIZE");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, csv ? "syscalls" : "SYSCALLS");

    for (size_t i = 0; i < json_length(classes); i++) {
        const json_object *class = json_object_array_get_idx(classes, i);
        table_add(&table, json_text(class, "name"));
        table_printf(&table, "%zu", json_length(json_member(class, "syscalls")));
        add_names(&table, json_member(class, "syscalls"));
    }
    return table_print(&table, output, error);
}

const Listing listing_syscalls = {"syscalls", find_syscalls, print_syscalls};
const Listing listing_classes = {"classes", find_classes, print_classes};
