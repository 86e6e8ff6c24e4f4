#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/buffer.h"

/* Writes JSON straight into a buffer. A report of many rows or a trace of a million lines a second
 * would cost ten times the time and memory as a json-c tree.
 *
 * `key` is the member's name inside an object, and NULL elsewhere. The buffer may be emptied between
 * calls. Start each top-level value with a fresh writer. */
typedef struct JsonWriter {
    Buffer *buffer;
    bool needs_comma;
} JsonWriter;

void jw_object_begin(JsonWriter *writer, const char *key);
void jw_object_end(JsonWriter *writer);
void jw_array_begin(JsonWriter *writer, const char *key);
void jw_array_end(JsonWriter *writer);
void jw_null(JsonWriter *writer, const char *key);
void jw_bool(JsonWriter *writer, const char *key, bool value);
void jw_int(JsonWriter *writer, const char *key, int64_t value);
void jw_uint(JsonWriter *writer, const char *key, uint64_t value);
/* NAN and infinities are null. Always has a fraction ("4100.0"), and keeps nine significant digits. */
void jw_double(JsonWriter *writer, const char *key, double value);
/* Rounded to a whole number; NAN is null. */
void jw_whole(JsonWriter *writer, const char *key, double value);
/* NULL is null. What is not inert on a terminal is escaped, and a byte that is not UTF-8 becomes the text
 * \xNN. */
void jw_string(JsonWriter *writer, const char *key, const char *value);
