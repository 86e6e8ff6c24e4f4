#pragma once

/* A report from JSON. */

#include "lib/report/report.h"
#include "lib/util/json-reader.h"

/* Takes any bytes. Fails with "bad-file" and "NAME:LINE: cause". */
int report_parse(const char *text, size_t length, const char *name, Report **ret, Error *error);
/* "-" is standard input. */
int report_load(const char *path, Report **ret, Error *error);
/* Only the "events", "lost" and "warnings" of another object that has some of them, such as a profile's
 * status. */
int report_from_members(const json_object *object, Report **ret, Error *error);
