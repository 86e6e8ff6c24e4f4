#pragma once

#include "lib/util/buffer.h"

/* Text from users and processes goes only into code, where a forge finds no markup, link or mention. */

/* Inert, and safe in a table's cell. */
void markdown_add_code(Buffer *buffer, const char *text);
/* Without `is_code`, the text must be pmusys's own: a figure or a title. */
void markdown_add_cell(Buffer *buffer, const char *text, bool is_code, bool is_last);
