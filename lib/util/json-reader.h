#pragma once

#include <json-c/json.h>
#include <stdbool.h>

#include "lib/util/error.h"

DEFINE_CLEANUP(json_object, json_object_put)

/* json_tokener_parse_ex() of a whole text, with JSON_TOKENER_STRICT and these flags. */
json_object *json_parse_strictly(json_tokener *tokener, int flags, const char *text, int length);
/* Parses text that holds one JSON object. Fails with "bad-file" and "NAME:LINE: cause". */
int json_parse_object(const char *text, size_t length, const char *name, json_object **ret, Error *error);
/* Whether the text closes every bracket that it opens, and opens one. Far cheaper than parsing it. */
bool json_text_is_whole(const char *text, size_t length);
/* The line of `text` on which `node` starts. `root` is what that text parsed to. */
size_t json_line_of(const char *text, size_t length, json_object *root, const json_object *node);

/* Lenient readers, for the daemon's replies. `object` may be NULL; a member that is missing or of
 * another type gives NULL, NAN, false or 0. */
json_object *json_member(const json_object *object, const char *key);
const char *json_text(const json_object *object, const char *key);
double json_number(const json_object *object, const char *key);
bool json_flag(const json_object *object, const char *key);
size_t json_length(const json_object *array);
