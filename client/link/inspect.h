#pragma once

#include "client/output/output.h"
#include "lib/util/json-reader.h"

/* Runs `pmusysd --inspect TOPIC [WORD]`, which needs neither a running daemon nor privilege, and gives its
 * answer. `word` may be NULL. */
int inspect(const char *topic, const char *word, json_object **ret, Error *error);

/* Writes the object as one line. */
int inspect_print_json(json_object *object, Output *output, Error *error);

/* A member of an answer; "" if there is none. */
static inline const char *inspect_text(const json_object *object, const char *key) {
    const char *text = json_text(object, key);
    return text ? text : "";
}
