#include "client/cmd/list.h"
#include "client/output/table.h"

static int find(UNUSED const Options *options, const char *word, json_object **ret, Error *error) {
    CLEANUP(json_object_putp) json_object *answer = NULL;

    const int r = inspect("programs", word, &answer, error);
    if (r == 0)
        *ret = json_object_get(json_member(answer, "programs"));
    return r;
}

static int print(const json_object *programs, UNUSED bool searched, Output *output, Error *error) {
    const bool is_csv = output->format == OUTPUT_CSV;
    CLEANUP(table_done) Table table = {0};

    table_add_column(&table, COLUMN_NUMBER, COLUMN_KEEP, "%s", is_csv ? "id" : "ID");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "%s", is_csv ? "name" : "PROGRAM");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "%s", is_csv ? "type" : "TYPE");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "%s", is_csv ? "reason" : "CANNOT BE MEASURED, AS");
    for (size_t i = 0; i < json_length(programs); i++) {
        const json_object *program = json_object_array_get_idx(programs, i);
        table_printf(&table, "%.0f", json_number(program, "id"));
        table_add(&table, json_text(program, "name"));
        table_add(&table, json_text(program, "type"));
        table_add(&table, json_text(program, "reason"));
    }
    return table_print(&table, output, error);
}

const Listing listing_programs = {.name = "programs", .find = find, .print = print};
