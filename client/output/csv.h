#pragma once

#include "lib/util/buffer.h"

/* Adds one field, quoted as RFC 4180 says. Control characters are made inert, so a record is always one
 * line. Text that a spreadsheet would take for a formula gets an apostrophe in front; a number does not. */
void csv_add_field(Buffer *line, const char *field, bool is_number, const char *separator);
