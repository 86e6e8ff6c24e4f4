#pragma once

#include <json-c/json.h>

#include "client/output.h"

/* Adds a tree as one line of JSON, with text and numbers written as the daemon writes them. */
void json_add_text(Buffer *buffer, json_object *node);
/* The same to an output, with a newline, and flushed. */
int output_json(Output *output, json_object *node, Error *error);
