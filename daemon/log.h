#pragma once

#include <syslog.h>

#include "lib/util/macros.h"

/* Logs to the journal when standard error is connected to it, and otherwise to standard error.
 * Messages less urgent than `max_priority` are dropped. */
void log_open(int max_priority);

/* One line each. Control characters and bytes that are not UTF-8 are escaped. */
void log_text(int priority, const char *message);
PRINTF_LIKE(2, 3) void log_format(int priority, const char *format, ...);

#define log_error(...) log_format(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_format(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_format(LOG_INFO, __VA_ARGS__)
