#pragma once

#include <stdbool.h>

#include "lib/util/macros.h"

/* One line on standard error that is written over, if that is a terminal and this is its foreground job. */
bool progress_is_visible(void);
PRINTF_LIKE(1, 2) void progress_show(const char *format, ...);
void progress_clear(void);
