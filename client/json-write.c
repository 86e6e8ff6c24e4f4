#include "client/json-write.h"

#include <json-c/json_visit.h>

#include "lib/util/json-writer.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is json-c's */
static int write_node(json_object *node, int flags, UNUSED json_object *parent, const char *key,
                      UNUSED size_t *index, void *data) {
    JsonWriter *writer = data;
    const bool leaving = flags & JSON_C_VISIT_SECOND;

    switch (json_object_get_type(node)) {
    case json_type_null:
        jw_null(writer, key);
        break;
    case json_type_boolean:
        jw_bool(writer, key, json_object_get_boolean(node));
        break;
    case json_type_double:
        jw_double(writer, key, json_object_get_double(node));
        break;
    case json_type_int:
        if (json_object_get_int64(node) < 0)
            jw_int(writer, key, json_object_get_int64(node));
        else
            jw_uint(writer, key, json_object_get_uint64(node));
        break;
    case json_type_string:
        jw_string(writer, key, json_object_get_string(node));
        break;
    case json_type_object:
        leaving ? jw_object_end(writer) : jw_object_begin(writer, key);
        break;
    case json_type_array:
        leaving ? jw_array_end(writer) : jw_array_begin(writer, key);
        break;
    }
    return JSON_C_VISIT_RETURN_CONTINUE;
}

void json_add_text(Buffer *buffer, json_object *node) {
    JsonWriter writer = {.buffer = buffer};
    json_c_visit(node, 0, write_node, &writer);
}

int output_json(Output *output, json_object *node, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};

    json_add_text(&text, node);
    if (text.failed)
        return error_no_memory(error);
    fprintf(output->file, "%s\n", buffer_text(&text));
    return output_flush(output, error);
}
