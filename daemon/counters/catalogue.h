#pragma once

#include "lib/util/error.h"
#include "lib/util/json-writer.h"

/* Writes {"events": [{"name", "aliases", "kind", "attr", "status", "reason"?, "description"?}]}: the events
 * that have a name here, each tried on the calling thread. `word`, unless NULL or empty, keeps those whose
 * name, aliases, kind or description hold it, in any letter case. It needs no privilege, and without
 * any tells what it can. After a failure the output is to be thrown away. */
int catalogue_write(const char *word, JsonWriter *writer, Error *error);
