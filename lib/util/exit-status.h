#pragma once

#include <sysexits.h> /* EX_USAGE, EX_DATAERR, EX_UNAVAILABLE, EX_NOPERM, EX_CONFIG */

/* `stat` and `trace` of a command pass its status on, and keep these for themselves, as env(1) does. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

/* The status to exit with after an Error that has this code:
 *   64  a mistake in what was asked: "usage", "bad-*", "unknown-*", "no-such-*", "limit" and a few more
 *   65  "bad-file"
 *   77  "not-permitted"
 *   78  "bad-config"
 *   69  everything else: what was asked is fine, but cannot be served ("no-daemon", "no-counter") */
int exit_status_for_code(const char *code);
