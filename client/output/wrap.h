#pragma once

#include "client/output/output.h"

/* Prose beside a label, for what a table would cut short. */

/* Whether text that begins at this column would be wide enough to read. */
bool wrap_has_room(const Output *output, size_t indent);
/* Ends the line with the text, made inert. It goes on from column `start`; later lines begin at `indent`. */
void wrap_print(Output *output, const char *text, size_t start, size_t indent);
